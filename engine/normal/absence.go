package normal

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/engine/series"
)

const (
	// A shorter absence is a restart or a rebalance, and the run goes on after it.
	shortestAbsence = 30 * time.Second
	// The newest absences give the timetable. Of the older ones the longest are kept, which are the nights and weekends.
	recentAbsences = 8
	maxAbsences    = 24
)

// absences are the waits that began with no members. They are kept apart, so that a job which is away for a day
// still pages in a minute if it hangs during its run. The exported fields are stored.
type absences struct {
	Past      []absence        `json:"past,omitempty"` // oldest first; only those of members that had finished
	Since     series.Timestamp `json:"since"`          // when members were first seen
	IsHabit   bool             `json:"habit,omitempty"`
	StartedAt series.Timestamp `json:"started_at"`         // when the last run began
	StartUp   seconds          `json:"start_up,omitempty"` // roughly the longest that a run has needed for its first commit

	// These are of the present absence.
	LeftAt   series.Timestamp `json:"left_at,omitempty"`  // 0 while members are there
	Finished bool             `json:"finished,omitempty"` // they had caught up, and did not time out
	Idle     bool             `json:"idle,omitempty"`     // they had had nothing to do for a while
	DueAt    series.Timestamp `json:"due_at,omitempty"`   // when they should be back; else 0
	Wake     seconds          `json:"wake,omitempty"`     // how long a record may wait for them at any time

	// The offsets topic repeats what was restored, up to this time.
	restoredUpTo series.Timestamp
}

type absence struct {
	From series.Timestamp `json:"from"`
	To   series.Timestamp `json:"to"`
	Wait seconds          `json:"wait,omitempty"` // of the oldest record, when the members came back
}

func (a absence) length() time.Duration { return a.To.Sub(a.From) }

// Presence is the state of a topic at the moment when its group's members change.
type Presence struct {
	At         series.Timestamp
	Present    bool          // some member reads the topic from now on
	Measured   bool          // watermarks tell what is waiting
	Waited     time.Duration // the age of the oldest uncommitted record; 0 if there is none, or it is not known
	AdvancedAt series.Timestamp
	Behind     bool // it was behind until now
	// SeenLate is how much later than it happened the change may have been seen.
	SeenLate time.Duration
}

// IsPresent reports whether some member reads the topic.
func (h *Habit) IsPresent() bool { return h.present }

// ArrivedAt gives when the topic last got a member after having none.
func (h *Habit) ArrivedAt() series.Timestamp { return h.arrivedAt }

// IsExpectedAway reports whether the topic has no member, as has been learned to be normal.
// That stays true once the next run is overdue.
func (h *Habit) IsExpectedAway() bool {
	s := h.Absences
	return s != nil && s.LeftAt != 0 && (s.DueAt != 0 || s.Wake > 0) && !h.Declared().saysHowLong()
}

// MayBeAway reports whether it can be normal for the topic to have no member at present.
func (h *Habit) MayBeAway() bool { return h.Declared().saysHowLong() || h.IsExpectedAway() }

// OnlyStay gives for how long the topic had members, if those came just once, finished and left.
func (h *Habit) OnlyStay() (length time.Duration, cameOnce bool) {
	s := h.Absences
	if s == nil || s.LeftAt == 0 || !s.Finished || s.StartedAt != s.Since || h.Declared().saysHowLong() {
		return 0, false
	}
	return s.LeftAt.Sub(s.Since), true
}

// DueAt gives when the run is due that is to read a record of some age. It is 0 if no run is expected at a set time.
func (h *Habit) DueAt(age time.Duration, now series.Timestamp) series.Timestamp {
	switch {
	case h.Declared().Schedule != nil:
		return h.dueAt(now.Add(h.Declared().Delay - age))
	case h.IsExpectedAway():
		return h.Absences.DueAt
	default:
		return 0
	}
}

// NotePresence takes a change of the group's members.
func (h *Habit) NotePresence(r Reader, p Presence) {
	wasPresent := h.present
	h.present = p.Present
	if p.Present && !wasPresent {
		h.arrivedAt = p.At
	}
	s := h.Absences
	if s != nil && p.At <= s.restoredUpTo {
		return
	}

	switch isAway := s != nil && s.LeftAt != 0; {
	case p.Present && isAway:
		s.arrive(p)
	case p.Present || (s == nil && !wasPresent):
		return
	case s == nil:
		h.Absences = &absences{Since: min(h.arrivedAt, cmp.Or(h.Since, h.arrivedAt)), StartedAt: h.arrivedAt}
		h.leave(r, p)
	case !isAway:
		h.leave(r, p)
	case p.AdvancedAt > s.LeftAt.Add(shortestAbsence): // it ran while lagwatch did not, and compaction took the start
		s.StartedAt = p.AdvancedAt
		h.leave(r, p)
	default:
		return
	}
	h.unsaved = true
}

func (s *absences) arrive(p Presence) {
	away := absence{From: s.LeftAt, To: p.At, Wait: secondsOf(p.Waited)}
	s.LeftAt = 0
	if away.length() < shortestAbsence {
		return
	}
	s.StartedAt = p.At
	if !p.Measured && !s.Idle {
		away.Wait = secondsOf(away.length())
	}
	if s.Finished {
		s.Past = append(s.Past, away)
	}
	if len(s.Past) > maxAbsences {
		older := s.Past[:len(s.Past)-recentAbsences]
		least := slices.MinFunc(older, func(a, b absence) int { return cmp.Compare(a.length(), b.length()) })
		s.Past = slices.DeleteFunc(s.Past, func(a absence) bool { return a == least })
	}
}

func (h *Habit) leave(r Reader, p Presence) {
	s := h.Absences
	s.LeftAt = p.At
	s.Past = slices.DeleteFunc(s.Past, func(a absence) bool { return p.At.Sub(a.To) > 3*week+day })
	s.IsHabit = s.IsHabit && len(s.Past) > 0

	// A short run may read only what was there when it began. A service must have kept up until it left.
	ran, quietFor := p.At.Sub(s.StartedAt), p.At.Sub(p.AdvancedAt)
	waited := p.Waited - h.Declared().Delay - h.hold()
	wasShortRun := len(s.Past) == 0 || 2*ran <= s.Past[len(s.Past)-1].length()
	hasCaughtUp := waited <= ran+CaughtUpWithin+p.SeenLate && (!p.Behind || (wasShortRun && quietFor <= DefaultLateAfter+p.SeenLate))

	// A member that leaves by itself commits first, and one that has crashed stands still until its session times out.
	// The shortest session timeout in common use is 10 s.
	s.Idle = quietFor >= DefaultTolerance && p.Waited == 0
	stoodStill := quietFor
	if p.Measured || s.Idle {
		stoodStill = min(quietFor, waited)
	}
	allowed := 8*time.Second + p.SeenLate
	if h.IsKnown() {
		allowed = max(allowed, min(h.Period(r), longWait)+3*time.Second+p.SeenLate)
	}
	s.Finished = hasCaughtUp && stoodStill <= allowed

	s.DueAt, s.Wake = 0, 0
	if hasCaughtUp {
		s.expect(p.At.Sub(max(h.workedUntil, s.StartedAt)) <= assumedWithMembers)
	}
}

// noteStart times the first commit of a run.
func (h *Habit) noteStart(a *Advance) {
	if s := h.Absences; s != nil && s.LeftAt == 0 && a.GroupAdvancedAt <= s.StartedAt && a.At > s.StartedAt {
		s.StartUp = max(secondsOf(a.At.Sub(s.StartedAt)), s.StartUp*3/4)
	}
}
