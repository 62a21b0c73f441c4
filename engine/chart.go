package engine

import (
	"slices"
	"time"

	"lagwatch/engine/series"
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
	total.addChart(&g.chart)
}

func (s Series) addChart(chart *series.Chart) {
	chart.Points(s.firstSlot(), len(s.Lag), func(first int, points []series.Point) {
		for i, p := range points {
			s.addAt(first+i, float64(p.Lag), float64(p.ProduceRate), float64(p.ConsumeRate))
		}
	})
}

// AddAllTo adds the past of all groups to some series, for far less than it costs to add each.
// A group that has gone still counts for the time that it was there.
func (e *Engine) AddAllTo(total Series) {
	total.addChart(&e.totalChart)
	slot := e.now.Slot(series.ChartStep)
	if i := int(slot - total.firstSlot()); 0 <= i && i < len(total.Lag) {
		lag, produceRate, consumeRate := e.sumPoints(slot)
		total.addAt(i, lag, produceRate, consumeRate)
	}
}

// endChartPoint is called before a step's events, so that they count towards the next point.
func (e *Engine) endChartPoint(previous series.Timestamp) {
	if slot := previous.Slot(series.ChartStep); slot != e.now.Slot(series.ChartStep) && previous != 0 {
		lag, produceRate, consumeRate := e.sumPoints(slot)
		e.totalChart.Sample(previous, lag, produceRate, consumeRate)
	}
}

func (e *Engine) sumPoints(slot int64) (lag, produceRate, consumeRate float64) {
	lag, produceRate, consumeRate = nan, nan, nan
	for _, g := range e.listed {
		p := g.chart.Point(slot)
		lag = series.Sum(lag, float64(p.Lag))
		produceRate = series.Sum(produceRate, float64(p.ProduceRate))
		consumeRate = series.Sum(consumeRate, float64(p.ConsumeRate))
	}
	return lag, produceRate, consumeRate
}
