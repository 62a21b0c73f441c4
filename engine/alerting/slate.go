package alerting

import (
	"slices"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
	"lagwatch/rules"
)

// An Instance is the state of one rule on one subject. It begins as pending when the rule's expr is first true.
// It fires once expr has been true for the rule's "for", and it is dropped if expr turns false before that.
// It resolves once expr has been false, and "clear" true, for "keep_firing_for".
//
// While its subject cannot be judged, or its expr is unknown, it is held: it neither fires nor resolves.
type Instance struct {
	Rule     *Rule
	Severity rules.Severity // its rule's, unless an override lowers that
	ActiveAt series.Timestamp
	FiredAt  series.Timestamp // 0 while it is pending
	Held     bool
	isTrue   bool  // its expr was, when it was last evaluated
	Restored bool  // it fired before a restart, and its subject's ages may still be too low
	Timer    Timer // counts towards "for" while it is pending, and towards "keep_firing_for" while it fires

	OrphanedAt series.Timestamp // when its rule went away; else 0

	Cause diagnose.Cause // the last cause that its group had
}

// IsFiring is false while it is pending.
func (a *Instance) IsFiring() bool { return a.FiredAt != 0 }

// A Slate is what one subject keeps for its rules. A nil Slate is empty.
type Slate struct {
	alerts  []Instance
	windows []window
}

// Alerts gives the pending and firing alerts.
func (s *Slate) Alerts() []Instance {
	if s == nil {
		return nil
	}
	return s.alerts
}

// IsEmpty reports whether it keeps nothing.
func (s *Slate) IsEmpty() bool { return s == nil || len(s.alerts)+len(s.windows) == 0 }

// AlertOf gives nil if the rule has no alert here.
func (s *Slate) AlertOf(r *Rule) *Instance {
	alerts := s.Alerts()
	for i := range alerts {
		if alerts[i].Rule == r {
			return &alerts[i]
		}
	}
	return nil
}

// Hold is for a subject that cannot be judged at present. Its alerts and windows count the time until it is as unknown.
func (s *Slate) Hold() {
	if s == nil {
		return
	}
	for i := range s.windows {
		s.windows[i].Pause()
	}
	for i := range s.alerts {
		s.alerts[i].Held = true
		s.alerts[i].Timer.lastAt = 0
	}
}

// DoubtAges is for a subject whose records' ages may have been forgotten, as they are in a restart.
func (s *Slate) DoubtAges() {
	for i := range s.Alerts() {
		s.alerts[i].Restored = true
	}
}

// A Tally counts the alerts of one incident, at every scope.
type Tally struct {
	Pending, Firing int32
	Paged           int32  // the firing ones of built-in rules that are more than info
	Orphans         int32  // the firing ones whose rule has gone
	Marks           []Mark // those that have resolved, oldest first, for the chart
}

// HasAlerts reports whether any is pending or firing.
func (t *Tally) HasAlerts() bool { return t.Firing+t.Pending > 0 }

func (t *Tally) count(a *Instance, change int32) {
	if !a.IsFiring() {
		t.Pending += change
		return
	}
	t.Firing += change
	if a.OrphanedAt != 0 {
		t.Orphans += change
	}
	if a.Severity > rules.Info && a.Rule.Builtin {
		t.Paged += change
	}
}

func (t *Tally) noteEnd(a *Instance, now series.Timestamp) {
	t.count(a, -1)
	if a.IsFiring() {
		t.Marks = AddMark(t.Marks, a, new(now.Time()))
	}
}

const maxMarks = 32

// A Mark is the time for which a rule fired on a group.
type Mark struct {
	Rule     string         `json:"rule"`
	Severity rules.Severity `json:"severity"`
	From     time.Time      `json:"from"`
	To       *time.Time     `json:"to"` // nil while it fires
}

// AddMark appends an alert that fired until a time, or nil if it still does. Alerts of one rule that overlap,
// as those on several partitions do, become one mark.
func AddMark(marks []Mark, a *Instance, to *time.Time) []Mark {
	mark := Mark{Rule: a.Rule.Name, Severity: a.Severity, From: a.FiredAt.Time(), To: to}
	marks = slices.DeleteFunc(marks, func(other Mark) bool {
		overlaps := other.Rule == mark.Rule && (other.To == nil || !other.To.Before(mark.From))
		if overlaps && other.From.Before(mark.From) {
			mark.From = other.From
		}
		return overlaps
	})
	tooMany := max(0, len(marks)+1-maxMarks)
	return append(marks[tooMany:], mark)
}
