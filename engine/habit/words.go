package habit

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
	if h.declared.LateAfter > 0 {
		parts.add(declared, "It may be %s late.", about(h.declared.LateAfter))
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
	if h.declared.Schedule != nil {
		d.add(declared, "It runs on the schedule %s.", h.declared.Schedule)
	}
	if h.schedule == nil || h.declared.saysHowLong() {
		return
	}
	p := h.schedule.plan
	runs := human.Count(float64(p.runs), "run")
	switch {
	case p.wake > 0:
		d.add(runs, "It has no members while it is idle, and starts within %s of the first record.", about(p.wake))
	case p.every > 0 && p.keepsHours():
		e.Every = p.every
		d.add(runs, "It is away for about %s in every %s.", about(p.absence), about(p.every))
	case p.every > 0 && p.drain > 0:
		e.Every = p.every
		d.add(runs, "It runs about every %s, and takes %s to catch up.", about(p.every), about(p.drain))
	case p.every > 0:
		e.Every = p.every
		d.add(runs, "It runs about every %s.", about(p.every))
	}
	if h.IsExpectedAway() && h.schedule.DueAt != 0 {
		d.add("", "Its next run is due at %s.", human.Minute(h.schedule.DueAt.Time()))
	}
}

func (h *Habit) describeBatch(e *Envelope, d *description) {
	switch held := h.learnedHeld(); {
	case h.declared.IgnoreLag > 0:
		d.add(declared, "A lag of up to %s on a partition counts as none.", human.Number(float64(h.declared.IgnoreLag)))
	case held == 1:
		d.add("", "It commits one offset short, so a lag of 1 is normal.")
	case h.batch.Records > 0 && !h.declared.saysHowLong():
		e.Batch = h.batch.Records
		d.add("", "It commits a partition once %s have come.", human.Count(float64(e.Batch), "record"))
	}
}

func (h *Habit) describeCommits(r Reader, d *description) {
	since := "a record's arrival"
	if h.learnedHeld() > 1 {
		since = "a batch's last record"
	}
	if h.declared.Delay > 0 {
		d.add(declared, "It holds each record for %s.", about(h.declared.Delay))
	} else if h.floor.Hold > CaughtUpWithin && !h.declared.saysHowLong() {
		d.add(human.Count(float64(h.floor.Cycles), "level cycle"), "It commits no record that is younger than %s.", about(h.floor.Hold))
	}

	switch interval := about(h.Interval(r)); {
	case h.declared.Schedule != nil:
	case h.declared.CommitInterval > 0:
		d.add(declared, "It may leave a record uncommitted for %s.", interval)
	case h.waits.learned():
		d.add(human.Count(float64(h.waits.count), "commit"), "While it runs, it commits within %s of %s.", interval, since)
	default:
		d.add("", "Until lagwatch has seen more, it allows %s for a commit.", interval)
	}
}

// about rounds a time, since a habit is not known to the millisecond.
func about(d time.Duration) string {
	return human.Seconds(series.Seconds(max(time.Second, d.Round(time.Second))))
}
