package engine

import (
	"slices"
	"time"

	"lagwatch/internal/series"
)

// Series are the values of a chart, at even times of which the last is the present.
type Series struct {
	From        time.Time `json:"from"`
	StepSeconds float64   `json:"step_seconds"`
	Lag         []Value   `json:"lag"`
	ProduceRate []Value   `json:"produce_rate"`
	ConsumeRate []Value   `json:"consume_rate"`
}

// NewSeries gives series for the hour that ends at a time. All their values are unknown.
func NewSeries(end time.Time) Series {
	unknown := func() []Value { return slices.Repeat([]Value{{Number: nan}}, series.ChartPoints) }
	firstSlot := series.TimestampOf(end).Slot(series.ChartStep) - series.ChartPoints + 1
	return Series{
		From:        series.SlotStart(firstSlot, series.ChartStep).Time(),
		StepSeconds: series.ChartStep.Seconds(),
		Lag:         unknown(),
		ProduceRate: unknown(),
		ConsumeRate: unknown(),
	}
}

func (s Series) firstSlot() int64 { return series.TimestampOf(s.From).Slot(series.ChartStep) }

// addAt adds to the values of one time. What is unknown adds nothing.
func (s Series) addAt(i int, lag, produceRate, consumeRate float64) {
	s.Lag[i].Number = series.Sum(s.Lag[i].Number, lag)
	s.ProduceRate[i].Number = series.Sum(s.ProduceRate[i].Number, produceRate)
	s.ConsumeRate[i].Number = series.Sum(s.ConsumeRate[i].Number, consumeRate)
}

// Add adds other series to these, for the times that both cover.
func (s Series) Add(other Series) {
	shift := int(s.firstSlot() - other.firstSlot())
	otherLength := min(len(other.Lag), len(other.ProduceRate), len(other.ConsumeRate))
	for i := range s.Lag {
		if j := i + shift; 0 <= j && j < otherLength {
			s.addAt(i, other.Lag[j].Number, other.ProduceRate[j].Number, other.ConsumeRate[j].Number)
		}
	}
}

// AddTo adds a group's past to some series. What is unknown adds nothing.
func (e *Engine) AddTo(total Series, group string) {
	g := e.groups[group]
	if g == nil {
		return
	}
	firstSlot := total.firstSlot()
	for i := range total.Lag {
		p := g.chart.Point(firstSlot + int64(i))
		total.addAt(i, float64(p.Lag), float64(p.ProduceRate), float64(p.ConsumeRate))
	}
}
