package normal

import (
	"time"

	"lagwatch/engine/series"
)

// Stops records the times that a whole group stood still, and then committed at its usual interval again.
// A slow Java consumer stands still too, but it commits only once before it stands still again.
type Stops struct {
	Pending           time.Duration    // the length of the last stop, until the group runs as usual again; else 0
	Longest           time.Duration    // roughly the longer of the last two stops that it ran again after
	ResumedAt         series.Timestamp // when it last ran as usual again
	PreviousResumedAt series.Timestamp // when it did so the time before
}

// ShortestStop gives how long a group with some commit interval must stand still for that to count as a stop.
func ShortestStop(interval time.Duration) time.Duration { return max(20*time.Second, 2*interval) }

func (s *Stops) note(backlog *Backlog, a *Advance, stall, interval time.Duration) {
	const commitsToResume = 2 // on one partition, in a row, at the usual interval

	if length := min(stall, a.At.Sub(a.GroupAdvancedAt)); length >= ShortestStop(interval) {
		s.Pending = length
	}
	if stall > interval*3/2+2*time.Second {
		backlog.onTime = 0
		return
	}
	backlog.onTime = min(backlog.onTime+1, commitsToResume)
	if backlog.onTime == commitsToResume && s.Pending > 0 {
		*s = Stops{Longest: max(s.Pending, s.Longest/2), ResumedAt: a.At, PreviousResumedAt: s.ResumedAt}
	}
}
