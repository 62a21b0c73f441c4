package model

import (
	"math"

	"lagwatch/engine/series"
)

// Past is what a group keeps of its earlier readings.
type Past struct {
	Periods series.Periods // of its partitions' trends
	Chart   series.Chart
	Highs   Highs
	Weeks   []SignalWeeks
}

// Highs are the most that a group has had in the present minute.
type Highs struct{ Lag, Behind float32 }

// SignalWeeks is the past of one signal, for usual(signal).
type SignalWeeks struct {
	Signal     int
	IsAskedFor bool
	series.Weeks
}

// NoteHighs is called for a group that was just measured.
func (g *Group) NoteHighs() {
	h := &g.Past.Highs
	*h = Highs{Lag: max(h.Lag, float32(g.Reading.Lag)), Behind: max(h.Behind, float32(g.Reading.Behind))}
	g.HasHighs = true
}

// AddChartsTo adds the past of all groups to some lines, for far less than it costs to add each.
// A group that has gone still counts for the time that it was there.
func (c *Cluster) AddChartsTo(total series.Lines) {
	total.AddChart(&c.totalChart)
	slot := c.Now.Slot(series.ChartStep)
	lag, produceRate, consumeRate := c.sumPoints(slot)
	total.AddPoint(slot, lag, produceRate, consumeRate)
}

// AddChartTo adds one group's past to some lines.
func (c *Cluster) AddChartTo(total series.Lines, group string) {
	if g := c.Groups[group]; g != nil {
		total.AddChart(&g.Past.Chart)
	}
}

// EndChartPoint is called before a step's events, so that they count towards the next point.
func (c *Cluster) EndChartPoint(previous series.Timestamp) {
	if slot := previous.Slot(series.ChartStep); slot != c.Now.Slot(series.ChartStep) && previous != 0 {
		lag, produceRate, consumeRate := c.sumPoints(slot)
		c.totalChart.Sample(previous, lag, produceRate, consumeRate)
	}
}

func (c *Cluster) sumPoints(slot int64) (lag, produceRate, consumeRate float64) {
	lag, produceRate, consumeRate = math.NaN(), math.NaN(), math.NaN()
	for _, g := range c.Listed {
		p := g.Past.Chart.Point(slot)
		lag = series.Sum(lag, float64(p.Lag))
		produceRate = series.Sum(produceRate, float64(p.ProduceRate))
		consumeRate = series.Sum(consumeRate, float64(p.ConsumeRate))
	}
	return lag, produceRate, consumeRate
}
