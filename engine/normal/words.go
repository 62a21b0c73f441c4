package normal

import (
	"fmt"
	"strings"
	"time"

	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
)

// An Envelope is a habit as it is shown to people. A zero field does not apply.
type Envelope struct {
	Period, Floor time.Duration
	Batch         int64
	Every         time.Duration // from one learned run to the next

	Words string // whole sentences
	Basis string // what those rest on, as a sentence
}

// Describe gives the envelope that is in force.
func (h *Habit) Describe(r Reader) Envelope {
	e := Envelope{Period: h.Period(r), Floor: h.Interval(r) - h.Period(r)}
	var parts description
	h.describeSchedule(&e, &parts)
	h.describeBatch(&e, &parts)
	h.describeCommits(r, &parts)
	if h.Declared().LateAfter > 0 {
		parts.add(declared, "It may be %s late.", about(h.Declared().LateAfter))
	}

	e.Words = strings.Join(parts.sentences, " ")
	e.Basis = "Nothing has been learned yet."
	if len(parts.grounds) > 0 {
		e.Basis = "This rests on " + strings.Join(parts.grounds, " and ") + "."
	}
	return e
}

const declared = "an override"

type description struct{ sentences, grounds []string }

func (d *description) add(ground, format string, args ...any) {
	d.sentences = append(d.sentences, fmt.Sprintf(format, args...))
	if ground != "" && !strings.Contains(strings.Join(d.grounds, ","), ground) {
		d.grounds = append(d.grounds, ground)
	}
}

func (h *Habit) describeSchedule(e *Envelope, d *description) {
	if h.Declared().Schedule != nil {
		d.add(declared, "It runs on the schedule %s.", h.Declared().Schedule)
	}
	s := h.Absences
	if s == nil || !s.IsHabit || h.Declared().saysHowLong() {
		return
	}
	runs := human.Count(float64(len(s.Past)+1), "run")
	switch wake, _ := s.usualWake(); {
	case s.DueAt != 0 && s.every() > 0:
		e.Every = s.every()
		d.add(runs, "It runs about every %s.", about(e.Every))
	case wake > 0:
		d.add(runs, "Its members come and go, and a record waits up to %s for them.", about(wake))
	}
	if h.IsExpectedAway() && s.DueAt != 0 {
		d.add("", "Its next run is due by %s.", human.Minute(s.DueAt.Time()))
	}
}

func (h *Habit) describeBatch(e *Envelope, d *description) {
	switch held := h.learnedHeld(); {
	case h.Declared().IgnoreLag > 0:
		d.add(declared, "A lag of up to %s on a partition counts as none.", human.Number(float64(h.Declared().IgnoreLag)))
	case held == 1:
		d.add("", "It commits one offset short, so a lag of 1 is normal.")
	case h.Batch.Records > 0 && !h.Declared().saysHowLong():
		e.Batch = h.Batch.Records
		d.add("", "It commits a partition once %s have come.", human.Count(float64(e.Batch), "record"))
	case h.needsTraffic() && !h.Declared().saysHowLong():
		d.add("", "It commits only as records come, so its last ones may wait while producers are silent.")
	}
}

func (h *Habit) describeCommits(r Reader, d *description) {
	since := "a record's arrival"
	if h.learnedHeld() > 1 {
		since = "a batch's last record"
	}
	if h.Declared().Delay > 0 {
		d.add(declared, "It holds each record for %s.", about(h.Declared().Delay))
	} else if h.hold() > 0 {
		d.add("", "It commits no record that is much younger than %s.", about(h.hold()))
	}

	switch interval := about(h.Interval(r)); {
	case h.Declared().Schedule != nil:
	case h.Declared().CommitInterval > 0:
		d.add(declared, "It may leave a record uncommitted for %s.", interval)
	case h.IsKnown():
		d.add(human.Count(float64(h.stills().Count), "commit"), "While it runs, it commits within %s of %s.", interval, since)
	default:
		d.add("", "Until lagwatch has seen more, it allows %s for a commit.", interval)
	}
	if age := h.hold() + h.ages().usual(); age > h.Interval(r) && !h.Declared().saysHowLong() {
		d.add("", "Now and then it works off a backlog in which records wait up to %s.", about(age))
	}
}

// about rounds a time, since a habit is not known to the millisecond.
func about(d time.Duration) string {
	return human.Seconds(series.Seconds(max(time.Second, d.Round(time.Second))))
}
