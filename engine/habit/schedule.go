package habit

import (
	"time"

	"lagwatch/engine/series"
)

const (
	// A shorter absence is a restart or a rebalance, and the run goes on after it.
	shortestAbsence = 30 * time.Second
	// These are enough for two weeks of a job that runs each day, or that rests each night.
	maxRuns   = 12
	maxBreaks = 12
)

// A schedule is how a topic's members come and go. Its exported fields are stored.
type schedule struct {
	Runs   []run     `json:"runs"`             // oldest first; each followed a clean leave, except perhaps the first ever
	Breaks []absence `json:"breaks,omitempty"` // that outlasted the plan, as a weekend does

	StartedAt series.Timestamp `json:"started_at"`         // when the last run began
	LeftAt    series.Timestamp `json:"left_at,omitempty"`  // 0 while it is there
	Clean     bool             `json:"clean,omitempty"`    // it had caught up, and did not time out
	Expected  bool             `json:"expected,omitempty"` // this absence is part of the plan
	DueAt     series.Timestamp `json:"due_at,omitempty"`   // when it should be back; 0 if it comes on demand

	plan plan
	// The offsets topic repeats what a restored schedule already knows, up to this time.
	restoredUpTo series.Timestamp
}

// A run is one stay of a topic's members.
type run struct {
	Start       series.Timestamp `json:"start"`
	Absence     time.Duration    `json:"absence_ns,omitempty"`      // before it; 0 if that is not known
	Wake        time.Duration    `json:"wake_ns,omitempty"`         // since the first record came to an idle topic; else 0
	FirstCommit time.Duration    `json:"first_commit_ns,omitempty"` // from its start
	Drain       time.Duration    `json:"drain_ns,omitempty"`        // until it had committed all that was waiting for it
}

type absence struct {
	From series.Timestamp `json:"from"`
	To   series.Timestamp `json:"to"`
}

// Presence is the state of a topic at the moment when its group's members change.
type Presence struct {
	At         series.Timestamp
	Present    bool          // some member reads the topic from now on
	Measured   bool          // watermarks tell what is waiting
	Waited     time.Duration // the age of the oldest uncommitted record; 0 if there is none, or it is not known
	AdvancedAt series.Timestamp
	Behind     bool // it was outside its envelope until now
	// SeenLate is how much later than it happened the change may have been seen.
	SeenLate time.Duration
}

// IsPresent reports whether some member reads the topic.
func (h *Habit) IsPresent() bool { return h.present }

// IsExpectedAway reports whether the topic has no member because its learned schedule says so.
// That stays true once the next run is overdue.
func (h *Habit) IsExpectedAway() bool {
	return h.schedule != nil && h.schedule.LeftAt != 0 && h.schedule.Expected && !h.declared.saysHowLong()
}

// MayBeAway reports whether it can be normal for the topic to have no member at present.
func (h *Habit) MayBeAway() bool { return h.declared.saysHowLong() || h.IsExpectedAway() }

// DueAt gives when the run is due that is to read a record of some age. It is 0 if no run is expected at a set time.
func (h *Habit) DueAt(age time.Duration, now series.Timestamp) series.Timestamp {
	switch {
	case h.declared.Schedule != nil:
		return h.dueAt(now.Add(h.declared.Delay - age))
	case h.IsExpectedAway():
		return h.schedule.DueAt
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
	s := h.schedule
	if s != nil && p.At <= s.restoredUpTo {
		return
	}

	switch isAway := s != nil && s.LeftAt != 0; {
	case p.Present && isAway:
		s.arrive(p)
	case p.Present || (s == nil && !wasPresent):
		return
	case s == nil:
		h.schedule = &schedule{StartedAt: h.arrivedAt, Runs: []run{{Start: h.arrivedAt}}}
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

func (s *schedule) arrive(p Presence) {
	away := absence{From: s.LeftAt, To: p.At}
	length := away.To.Sub(away.From)
	if length >= shortestAbsence {
		s.StartedAt = p.At
	}
	if length >= shortestAbsence && s.Clean {
		next := run{Start: p.At, Absence: length}
		if wasIdle := length-p.Waited >= 2*CaughtUpWithin; wasIdle {
			next.Wake = p.Waited
		}
		s.Runs = appendBounded(s.Runs, next, maxRuns)
		if s.plan.every > 0 && length > s.plan.absence+leeway(s.plan.every) {
			s.Breaks = appendBounded(s.Breaks, away, maxBreaks)
		}
	}
	s.LeftAt = 0
}

func appendBounded[T any](list []T, item T, limit int) []T {
	return append(list[max(0, len(list)+1-limit):], item)
}

func (h *Habit) leave(r Reader, p Presence) {
	s := h.schedule
	s.plan = planOf(s.Runs)
	s.LeftAt = p.At

	// A short run may read only what was there when it began. A service must have kept up until it left.
	ran := p.At.Sub(s.StartedAt)
	readWhatWaited := p.Waited <= ran+h.Interval(r)-h.Period(r)+CaughtUpWithin
	wasShortRun := 2*ran <= s.Runs[len(s.Runs)-1].Absence || len(s.Runs) == 1
	hasJustFinished := wasShortRun && p.At.Sub(p.AdvancedAt) <= DefaultLateAfter
	caughtUp := readWhatWaited && (!p.Behind || hasJustFinished)

	s.Clean = caughtUp && !h.timedOut(r, p)
	s.DueAt, s.Expected = s.nextStart()
	s.Expected = s.Expected && caughtUp
}

// timedOut reports whether the members stopped some time before the broker noticed, as crashed ones do.
// A member that leaves by itself commits first. The shortest session timeout in common use is 10 s.
func (h *Habit) timedOut(r Reader, p Presence) bool {
	allowed := 8 * time.Second
	if h.waits.learned() {
		allowed = max(allowed, min(h.Period(r), longWait)+3*time.Second)
	}
	stoodStill := p.At.Sub(p.AdvancedAt)
	if p.Measured {
		stoodStill = min(stoodStill, p.Waited-h.declared.Delay-h.floor.Hold)
	}
	return stoodStill > allowed+p.SeenLate
}

// noteAdvance times the run that is going on. The schedule may be nil.
func (s *schedule) noteAdvance(a Advance) {
	if s == nil || s.LeftAt != 0 {
		return
	}
	current := &s.Runs[len(s.Runs)-1]
	since := a.At.Sub(current.Start)
	if current.Start != s.StartedAt || since <= 0 {
		return
	}
	if current.FirstCommit == 0 {
		current.FirstCommit = since
	}
	if a.PartitionAdvancedAt < current.Start || a.Log.Waited(a.From, a.At) > since {
		current.Drain = since
	}
}

// overdue gives how long ago the members should have come for a record of some age. It is negative until then.
func (s *schedule) overdue(age time.Duration, now series.Timestamp) time.Duration {
	if s.DueAt == 0 {
		return age - s.plan.wake
	}
	return now.Sub(s.DueAt) - s.plan.slack
}
