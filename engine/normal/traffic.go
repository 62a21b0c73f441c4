package normal

import (
	"slices"
	"time"

	"lagwatch/engine/series"
)

const (
	// An hour is quiet if a silence of this length reaches into it.
	quietFrom = 10 * time.Minute
	// A topic that has had no quiet hour in this many is taken to be written to day and night.
	alwaysBusyFrom = 72

	hoursInWeek = int64(week / time.Hour)
)

// What an hour of the week has been like. It is 0 until it has been seen.
const (
	wasQuiet byte = iota + 1
	wasBusyOnce
	wasBusyTwice
)

// Traffic is when producers write to a topic. The exported fields are stored as JSON, so their tags must not change.
type Traffic struct {
	Hours     []byte           `json:"hours,omitempty"`      // one for each hour of the week, in UTC
	BusyHours int              `json:"busy_hours,omitempty"` // in a row, up to now
	StoppedAt series.Timestamp `json:"stopped_at,omitempty"` // of the last write, while producers have stopped; else 0

	silentSince, polledAt series.Timestamp
	hourIsQuiet           bool
	hourIsWhole           bool // it has been watched from its start
}

// Note takes a poll, and whether that has shown new records. It reports whether the traffic is worth storing again.
// Time between two polls that are over staleAfter apart is not known to have been silent.
func (t *Traffic) Note(now series.Timestamp, wasWritten bool, staleAfter time.Duration) (changed bool) {
	const hoursBetweenSaves = 3

	if now.Sub(t.polledAt) > staleAfter {
		t.silentSince = now
		t.hourIsWhole = t.hourIsWhole && now.Sub(t.polledAt) < quietFrom
	}
	silence := now.Sub(t.silentSince)
	wasStoppedAt := t.StoppedAt
	switch {
	case wasWritten:
		t.silentSince = now
		t.StoppedAt = 0
	case silence >= quietFrom && t.polledAt.Sub(t.silentSince) < quietFrom && t.StoppedAt == 0 && t.isAlwaysWrittenAt(now):
		t.StoppedAt = t.silentSince
	}

	// A silence is judged before it is learned from.
	t.hourIsQuiet = t.hourIsQuiet || silence >= quietFrom
	if ended := t.polledAt.Slot(time.Hour); ended != now.Slot(time.Hour) {
		changed = t.endHour(ended) && ended%hoursBetweenSaves == 0
		t.hourIsQuiet = silence >= quietFrom
		t.hourIsWhole = now.Sub(t.polledAt) < quietFrom
	}
	t.polledAt = now
	return changed || t.StoppedAt != wasStoppedAt
}

func (t *Traffic) endHour(hour int64) (isKnown bool) {
	if !t.hourIsWhole && !t.hourIsQuiet {
		return false
	}
	if int64(len(t.Hours)) != hoursInWeek {
		t.Hours = make([]byte, hoursInWeek)
	}
	was := &t.Hours[hour%hoursInWeek]
	if t.hourIsQuiet {
		*was = wasQuiet
		t.BusyHours = 0
	} else {
		*was = min(max(*was, wasQuiet)+1, wasBusyTwice)
		t.BusyHours++
	}
	return true
}

// isAlwaysWrittenAt looks at the hours on either side too, since producers keep local time.
func (t *Traffic) isAlwaysWrittenAt(now series.Timestamp) bool {
	if int64(len(t.Hours)) != hoursInWeek {
		return false
	}
	var around []byte
	for hour := now.Slot(time.Hour) - 1; hour <= now.Slot(time.Hour)+2; hour++ {
		around = append(around, t.Hours[(hour+hoursInWeek)%hoursInWeek])
	}
	return slices.Min(around) == wasBusyTwice || (t.BusyHours >= alwaysBusyFrom && !slices.Contains(around, wasQuiet))
}

// SilentFor gives how long nothing has been written to a topic that always is at this time. A short silence gives 0.
func (t *Traffic) SilentFor(now series.Timestamp) time.Duration {
	if t.StoppedAt == 0 {
		return 0
	}
	return now.Sub(t.StoppedAt)
}
