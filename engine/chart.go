package engine

import (
	"math"
	"slices"
	"time"

	"lagwatch/rules"
)

const (
	chartStep   = 20 * second
	chartPoints = 192 // a little over an hour
	maxMarks    = 32
	trendStep   = minute
	trendPoints = 20
)

// A chart is a group's recent past, for people to look at. It grows to its full size as it is filled.
type chart struct {
	points []point // a ring, by each one's number since 1970
	first  int64
	newest int64
	marks  []Mark // of alerts that have resolved, oldest first
}

// A point has the greatest lag of its time, so that a sawtooth's teeth all show, and the last rates.
type point struct{ lag, produce, consume float32 }

var unknownPoint = point{float32(nan), float32(nan), float32(nan)}

func (c *chart) sample(now instant, r *reading) {
	number := int64(now / chartStep)
	if c.points == nil || number-c.newest > chartPoints {
		c.points = c.points[:0]
		c.first = number
		c.newest = number - 1
	}
	for ; c.newest < number; c.newest++ {
		if n := len(c.points); n == chartPoints {
			*c.at(c.newest + 1) = unknownPoint
		} else if c.points = append(c.points, unknownPoint); cap(c.points) > chartPoints {
			c.points = append(make([]point, 0, chartPoints), c.points...)
		}
	}
	p := c.at(number)
	if lag := float32(r.lag); !(lag < p.lag) {
		p.lag = lag
	}
	p.produce, p.consume = float32(r.produceRate), float32(r.consumeRate)
}

func (c *chart) at(number int64) *point { return &c.points[(number-c.first)%chartPoints] }

func (c *chart) point(number int64) point {
	if number > c.newest || number <= c.newest-int64(len(c.points)) {
		return unknownPoint
	}
	return *c.at(number)
}

// A Mark is the time for which a rule fired on a group.
type Mark struct {
	Rule     string         `json:"rule"`
	Severity rules.Severity `json:"severity"`
	From     time.Time      `json:"from"`
	To       *time.Time     `json:"to"` // nil while it fires
}

// addMark joins the alerts of one rule that overlap, as on several partitions.
func addMark(marks []Mark, a *alert, to *time.Time) []Mark {
	mark := Mark{a.rule.Name, a.rule.Severity, a.firedAt.time(), to}
	marks = slices.DeleteFunc(marks, func(other Mark) bool {
		overlaps := other.Rule == mark.Rule && (other.To == nil || !other.To.Before(mark.From))
		if overlaps && other.From.Before(mark.From) {
			mark.From = other.From
		}
		return overlaps
	})
	return append(marks[max(0, len(marks)+1-maxMarks):], mark)
}

// Series are values at even times, of which the last is the present.
type Series struct {
	From        time.Time `json:"from"`
	StepSeconds float64   `json:"step_seconds"`
	Lag         []Value   `json:"lag"`
	ProduceRate []Value   `json:"produce_rate"`
	ConsumeRate []Value   `json:"consume_rate"`
}

// NewSeries gives the unknown hour that ends at a time.
func NewSeries(end time.Time) Series {
	unknown := func() []Value { return slices.Repeat([]Value{{Number: nan}}, chartPoints) }
	first := instantOf(end)/chartStep - chartPoints + 1
	return Series{(first * chartStep).time(), chartStep.seconds(), unknown(), unknown(), unknown()}
}

// Add sums two series, over the time of the first.
func (s Series) Add(other Series) {
	shift := int(instantOf(s.From)/chartStep - instantOf(other.From)/chartStep)
	for i := max(0, -shift); i < len(s.Lag) && i+shift < min(len(other.Lag), len(other.ProduceRate), len(other.ConsumeRate)); i++ {
		sum(&s.Lag[i].Number, other.Lag[i+shift].Number)
		sum(&s.ProduceRate[i].Number, other.ProduceRate[i+shift].Number)
		sum(&s.ConsumeRate[i].Number, other.ConsumeRate[i+shift].Number)
	}
}

// AddTo adds a group's past to some series. What is unknown adds nothing.
func (e *Engine) AddTo(series Series, group string) {
	g, first := e.groups[group], int64(instantOf(series.From)/chartStep)
	for i := 0; g != nil && i < len(series.Lag); i++ {
		p := g.chart.point(first + int64(i))
		sum(&series.Lag[i].Number, float64(p.lag))
		sum(&series.ProduceRate[i].Number, float64(p.produce))
		sum(&series.ConsumeRate[i].Number, float64(p.consume))
	}
}

// A History is what a group's page shows beyond its present signals.
type History struct {
	Series      Series      `json:"series"`
	Rebalances  []time.Time `json:"rebalances"` // of the last hour
	Alerts      []Mark      `json:"alerts"`
	Description string      `json:"description"`
	NextStep    string      `json:"next_step"` // empty if it is healthy
	Trends      []Trend     `json:"trends"`    // of its worst partitions
}

// A Trend is a partition's lag at each of the last minutes, without the teeth of its commits.
type Trend struct {
	Topic     string  `json:"topic"`
	Partition int32   `json:"partition"`
	Lag       []Value `json:"lag"`
}

const maxTrends = 200

// History gives a group's recent past, and its diagnosis in words.
func (e *Engine) History(name string) (History, bool) {
	g := e.groups[name]
	if g == nil {
		return History{}, false
	}
	h := History{Series: NewSeries(e.Now()), Rebalances: []time.Time{}, Alerts: append([]Mark{}, g.chart.marks...), Trends: []Trend{}}
	e.AddTo(h.Series, name)
	for _, at := range g.rebalances.times[len(g.rebalances.times)-int(g.rebalances.since(e.now-60*minute)):] {
		h.Rebalances = append(h.Rebalances, at.time())
	}
	if r := e.newReport(g); !math.IsNaN(g.reading.lag) {
		h.Description = r.describe()
		if g.cause != causeNone {
			h.NextStep = r.shared["next_step"]
		}
	}
	for s := range e.subjects(g) {
		for i := range *s.alerts() {
			if a := &(*s.alerts())[i]; a.firedAt != 0 {
				h.Alerts = addMark(h.Alerts, a, nil)
			}
		}
	}
	partitions := e.worstPartitions(g)
	for _, s := range partitions[:min(len(partitions), maxTrends)] {
		h.Trends = append(h.Trends, Trend{s.subscription.topic.name, s.position.partition, s.position.pastLags(e.now)})
	}
	return h, true
}

func (p *position) pastLags(now instant) []Value {
	lags, ends := slices.Repeat([]Value{{Number: nan}}, trendPoints), p.log.ends
	for i := range lags {
		if at := now - instant(trendPoints-1-i)*trendStep; p.placed() && p.log.known() && at >= max(ends[0].at, p.progress[0].at) && at <= p.reading.at+trendStep {
			lags[i].Number = math.Round(max(0, float64(ends[0].offset-p.progress[0].offset)+ends.gainedBy(at)-p.progress.gainedBy(at)))
		}
	}
	return lags
}
