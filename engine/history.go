package engine

import (
	"math"
	"slices"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
	"lagwatch/rules"
)

const (
	maxMarks = 32

	// A History has the trends of a group's worst partitions, each with a point for the last twenty minutes.
	maxTrends   = 200
	trendPoints = 20
	trendStep   = time.Minute
)

// A History is what a group's page shows beyond its present signals.
type History struct {
	Series      Series      `json:"series"`
	Rebalances  []time.Time `json:"rebalances"` // of the last hour
	Alerts      []Mark      `json:"alerts"`
	Description string      `json:"description"`
	NextStep    string      `json:"next_step"` // empty if it is healthy
	Trends      []Trend     `json:"trends"`    // of its worst partitions
	// NamesWorst says that the description names a worst partition, which is then that of the first trend.
	NamesWorst bool `json:"names_worst"`
}

// A Trend is a partition's lag at each of the last minutes, without the sawtooth of its commits.
type Trend struct {
	Topic     string  `json:"topic"`
	Partition int32   `json:"partition"`
	Lag       []Value `json:"lag"`
}

// A Mark is the time for which a rule fired on a group.
type Mark struct {
	Rule     string         `json:"rule"`
	Severity rules.Severity `json:"severity"`
	From     time.Time      `json:"from"`
	To       *time.Time     `json:"to"` // nil while it fires
}

// History gives a group's recent past, and its diagnosis in words.
func (e *Engine) History(name string) (History, bool) {
	g := e.groups[name]
	if g == nil {
		return History{}, false
	}
	h := History{Series: NewSeries(e.Now()), Rebalances: []time.Time{}, Alerts: e.marks(g), Trends: e.trends(g)}
	e.AddTo(h.Series, name)
	for _, at := range g.rebalances.within(rebalanceMemory, e.now) {
		h.Rebalances = append(h.Rebalances, at.Time())
	}
	if !math.IsNaN(g.reading.lag) {
		whole, facts := e.groupSubject(g), e.adviceFacts(g)
		h.Description = whole.describe(facts)
		h.NamesWorst = e.worstPlace(g).position != nil
		if cause := g.diagnosis.Cause; cause != diagnose.None {
			h.NextStep = cause.NextStep(facts)
		}
	}
	return h, true
}

// marks gives a group's resolved alerts, and then those that still fire.
func (e *Engine) marks(g *group) []Mark {
	marks := append([]Mark{}, g.resolvedMarks...)
	for _, a := range e.alerts(g) {
		if a.isFiring() {
			marks = addMark(marks, a, nil)
		}
	}
	return marks
}

// addMark appends an alert that fired until a time, or nil if it still does. Alerts of one rule that overlap,
// as those on several partitions do, become one mark.
func addMark(marks []Mark, a *alert, to *time.Time) []Mark {
	mark := Mark{Rule: a.rule.Name, Severity: a.severity, From: a.firedAt.Time(), To: to}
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

func (e *Engine) trends(g *group) []Trend {
	partitions := e.partitionSubjects(g)
	worst := e.worstPlace(g)
	slices.SortStableFunc(partitions, func(a, b subject) int { return a.rank(worst).compare(b.rank(worst)) })
	trends := []Trend{}
	for _, s := range partitions[:min(len(partitions), maxTrends)] {
		trend := Trend{Topic: s.subscription.topic.name, Partition: s.position.partition}
		for minutesAgo := trendPoints - 1; minutesAgo >= 0; minutesAgo-- {
			at := e.now.Add(-time.Duration(minutesAgo) * trendStep)
			trend.Lag = append(trend.Lag, Value{Number: s.position.lagAt(at)})
		}
		trends = append(trends, trend)
	}
	return trends
}

// lagAt works out a past lag from the histories of the log's end and of the group's commits.
func (p *position) lagAt(at series.Timestamp) float64 {
	if !p.hasOffset() || !p.log.Known() {
		return nan
	}
	ends, commits := p.log.Ends, p.commits.AppendTo(nil)
	if at < max(ends[0].At, commits[0].At) || at > p.reading.at.Add(trendStep) {
		return nan
	}
	lag := float64(ends[0].Offset-commits[0].Offset) + ends.GainedBy(at) - commits.GainedBy(at)
	return math.Round(max(0, lag))
}
