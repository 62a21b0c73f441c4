package series

import (
	"math"
	"slices"
	"time"
)

// Lines are the values of a chart, at even times of which the last is the present.
type Lines struct {
	From        time.Time `json:"from"`
	StepSeconds float64   `json:"step_seconds"`
	Lag         []Value   `json:"lag"`
	ProduceRate []Value   `json:"produce_rate"`
	ConsumeRate []Value   `json:"consume_rate"`
}

// NewLines gives lines for the hour that ends at a time. All their values are unknown.
func NewLines(end time.Time) Lines {
	unknown := func() []Value { return slices.Repeat([]Value{{Number: math.NaN()}}, ChartPoints) }
	firstSlot := TimestampOf(end).Slot(ChartStep) - ChartPoints + 1
	return Lines{
		From:        SlotStart(firstSlot, ChartStep).Time(),
		StepSeconds: ChartStep.Seconds(),
		Lag:         unknown(),
		ProduceRate: unknown(),
		ConsumeRate: unknown(),
	}
}

func (l Lines) firstSlot() int64 { return TimestampOf(l.From).Slot(ChartStep) }

// addAt adds to the values of one time. What is unknown adds nothing.
func (l Lines) addAt(i int, lag, produceRate, consumeRate float64) {
	l.Lag[i].Number = Sum(l.Lag[i].Number, lag)
	l.ProduceRate[i].Number = Sum(l.ProduceRate[i].Number, produceRate)
	l.ConsumeRate[i].Number = Sum(l.ConsumeRate[i].Number, consumeRate)
}

// Add adds other lines to these, for the times that both cover.
func (l Lines) Add(other Lines) {
	shift := int(l.firstSlot() - other.firstSlot())
	otherLength := min(len(other.Lag), len(other.ProduceRate), len(other.ConsumeRate))
	for i := range l.Lag {
		if j := i + shift; 0 <= j && j < otherLength {
			l.addAt(i, other.Lag[j].Number, other.ProduceRate[j].Number, other.ConsumeRate[j].Number)
		}
	}
}

// AddChart adds a group's past. What is unknown adds nothing.
func (l Lines) AddChart(chart *Chart) {
	firstSlot := l.firstSlot()
	for i := range l.Lag {
		p := chart.Point(firstSlot + int64(i))
		l.addAt(i, float64(p.Lag), float64(p.ProduceRate), float64(p.ConsumeRate))
	}
}

// AddPoint adds the values of a slot that is ChartStep wide, if the lines cover it.
func (l Lines) AddPoint(slot int64, lag, produceRate, consumeRate float64) {
	if i := int(slot - l.firstSlot()); 0 <= i && i < len(l.Lag) {
		l.addAt(i, lag, produceRate, consumeRate)
	}
}
