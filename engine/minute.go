package engine

import (
	"time"

	"lagwatch/engine/model"
	"lagwatch/engine/series"
)

// A Sample is one group over one minute: the most lag and time behind that it had, and its rates at the end.
type Sample struct {
	Group                                 string
	Lag, Behind, ProduceRate, ConsumeRate float32
}

// A Minute has a sample of each group that was judged in it, in no order.
type Minute struct {
	From    time.Time
	Samples []Sample

	KafkaTime time.Time // of the newest commit, by its broker's clock; zero if that is not known
}

// TakeMinute gives the minute that has ended since it was last called, if one has.
func (e *Engine) TakeMinute() (minute Minute, ended bool) {
	minute, e.minute = e.minute, Minute{}
	return minute, !minute.From.IsZero()
}

// endMinute is called before a step's events, so that they count towards the next minute.
func (e *Engine) endMinute(previous series.Timestamp) {
	slot := previous.Slot(time.Minute)
	if slot == e.Cluster.Now.Slot(time.Minute) || previous == 0 {
		return
	}
	e.sample(slot, func(string) bool { return true })
	for _, g := range e.Cluster.Listed {
		if g.HasHighs {
			g.Past.Highs = model.Highs{}
			g.HasHighs = false
			e.Meter.LearnFromMinute(g, previous)
		}
	}
}

// SampleEarly makes TakeMinute give the present minute of some groups, as before they move or lagwatch stops.
func (e *Engine) SampleEarly(wanted func(group string) bool) {
	if e.Cluster.Now != 0 {
		e.sample(e.Cluster.Now.Slot(time.Minute), wanted)
	}
}

func (e *Engine) sample(slot int64, wanted func(group string) bool) {
	e.minute = Minute{From: series.SlotStart(slot, time.Minute).Time(), Samples: make([]Sample, 0, len(e.Cluster.Groups)), KafkaTime: e.Cluster.KafkaTime}
	for _, g := range e.Cluster.Listed {
		if g.HasHighs && wanted(g.Name) {
			r := g.Readable()
			e.minute.Samples = append(e.minute.Samples, Sample{
				Group: g.Name, Lag: g.Past.Highs.Lag, Behind: g.Past.Highs.Behind, ProduceRate: float32(r.ProduceRate), ConsumeRate: float32(r.ConsumeRate),
			})
		}
	}
}
