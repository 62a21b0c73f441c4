package view

import (
	"math"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/diagnose"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
)

const (

	// A History has the trends of a group's worst partitions, each with a point for the last twenty minutes.
	maxTrends   = 200
	trendPoints = int(model.CommitsShownFor / trendStep)
	trendStep   = time.Minute
)

// A History is what a group's page shows beyond its present signals.
type History struct {
	Series      series.Lines    `json:"series"`
	Rebalances  []time.Time     `json:"rebalances"` // of the last hour
	Alerts      []alerting.Mark `json:"alerts"`
	Description string          `json:"description"`
	NextStep    string          `json:"next_step"` // empty if it is healthy
	Trends      []Trend         `json:"trends"`    // of its worst partitions
	// NamesWorst says that the description names a worst partition, which is then that of the first trend.
	NamesWorst bool `json:"names_worst"`
}

// A Trend is a partition's lag at each of the last minutes, without the sawtooth of its commits.
type Trend struct {
	Topic     string         `json:"topic"`
	Partition int32          `json:"partition"`
	Lag       []series.Value `json:"lag"`
}

// HistoryOf gives a group's recent past, and its diagnosis in words.
func HistoryOf(e *engine.Engine, name string) (History, bool) {
	g := e.Cluster.Groups[name]
	if g == nil {
		return History{}, false
	}
	h := History{Series: series.NewLines(e.Now()), Rebalances: e.Cluster.RebalanceTimes(name), Alerts: marks(e, g), Trends: trends(e, g)}
	h.Series.AddChart(&g.Past.Chart)
	h.Description, h.NextStep = describe(e, g)
	h.NamesWorst = h.Description != "" && e.Meter.WorstPlace(g).Position != nil
	return h, true
}

// describe gives what an alert on a group would say now. A healthy group has no next step.
func describe(e *engine.Engine, g *model.Group) (description, nextStep string) {
	if math.IsNaN(g.Reading.Lag) {
		return "", ""
	}
	whole := e.Meter.Group(g)
	report := e.Report(whole)
	if g.Diagnosis.Cause != diagnose.None {
		nextStep = report.NextStep()
	}
	return report.Describe(whole), nextStep
}

// marks gives a group's resolved alerts, and then those that still fire.
func marks(e *engine.Engine, g *model.Group) []alerting.Mark {
	marks := append([]alerting.Mark{}, g.Marks...)
	for _, a := range e.Meter.Group(g).Alerts() {
		if a.IsFiring() {
			marks = alerting.AddMark(marks, a, nil)
		}
	}
	return marks
}

func trends(e *engine.Engine, g *model.Group) []Trend {
	partitions := partitionSubjects(e, g)
	worst := e.Meter.WorstPlace(g)
	slices.SortStableFunc(partitions, func(a, b measure.Subject) int { return rank(a, worst).compare(rank(b, worst)) })
	trends := []Trend{}
	for _, s := range partitions[:min(len(partitions), maxTrends)] {
		trend := Trend{Topic: s.Subscription.Topic.Name, Partition: s.Position.Partition}
		for minutesAgo := trendPoints - 1; minutesAgo >= 0; minutesAgo-- {
			at := e.Cluster.Now.Add(-time.Duration(minutesAgo) * trendStep)
			trend.Lag = append(trend.Lag, series.Value{Number: lagAt(s.Position, at)})
		}
		trends = append(trends, trend)
	}
	return trends
}

// lagAt works out a past lag from the histories of the log's end and of the group's commits.
func lagAt(p *model.Position, at series.Timestamp) float64 {
	if !p.HasOffset() || !p.Log.Known() {
		return math.NaN()
	}
	offset, isKnown := p.OffsetAt(at)
	if !isKnown || at < p.Log.FirstPoll.At || at > p.MeasuredAt.Add(trendStep) {
		return math.NaN()
	}
	return float64(max(0, p.Log.Ends.OffsetAt(at)-offset))
}
