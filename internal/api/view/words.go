package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"lagwatch/engine/alerting"
	"lagwatch/engine/series"
	"lagwatch/engine/wording"
	"lagwatch/internal/text/human"
)

// This file puts views into the words that the dashboard and the commands print. Neither works out a state or a figure itself.

// A Tone says how a phrase should look. The empty tone is plain.
type Tone string

// The tones. The name of each severity is one too.
const (
	Critical   Tone = "critical"
	Warning    Tone = "warning"
	Pending    Tone = "pending"
	Recovering Tone = "recovering"
	Good       Tone = "ok"
	Unknown    Tone = "blind"
)

// A Phrase is a state or a sentence.
type Phrase struct {
	Text string `json:"text"`
	Tone Tone   `json:"tone"`
}

// Shown is a group, a partition or a member in words.
type Shown struct {
	State   Phrase            `json:"state"`
	Figures map[string]string `json:"figures"`          // by signal; one that is unknown or stale is left out
	Caveat  string            `json:"caveat,omitempty"` // why the figures are only lower bounds
}

// A Table is a list whose cells are final. An empty cell is unknown.
type Table struct {
	Title    string   `json:"title"`
	Headings []string `json:"headings"`
	Rows     []Row    `json:"rows"`
	IfEmpty  string   `json:"if_empty"`
	Note     string   `json:"note,omitempty"` // goes under the rows
}

// A Row is about what its first cell names. If it has a Cluster, that is one of its groups.
type Row struct {
	Cluster string   `json:"cluster,omitempty"`
	Cells   []string `json:"cells"`
	Tone    Tone     `json:"tone,omitempty"` // of the last cell
}

// figures lists the signals that screens show. One that is not a sum or a maximum over partitions has no lower bound.
var figures = map[string]struct {
	format   func(float64) string
	hasBound bool
}{
	"lag": {human.Number, true}, "behind": {human.Seconds, true}, "lag_age": {human.Seconds, true},
	"produce_rate": {human.Rate, true}, "consume_rate": {human.Rate, true},
	"lag_time": {human.Seconds, false}, "capacity": {human.Rate, false},
}

func showFigures(signals map[string]series.Value, isPartial bool) map[string]string {
	shown := map[string]string{}
	for name, figure := range figures {
		switch value, isListed := signals[name]; {
		case !isListed || math.IsNaN(value.Number):
		case !isPartial:
			shown[name] = figure.format(value.Number)
		case figure.hasBound:
			shown[name] = "≥ " + figure.format(value.Number)
		}
	}
	return shown
}

// AlertState says how an alert stands, or a group by its worst alert.
func AlertState(state alerting.State, severity string, isRecovering bool) Phrase {
	switch {
	case state == alerting.StatePending:
		return Phrase{fmt.Sprintf("pending (%s)", severity), Pending}
	case isRecovering:
		return Phrase{"recovering", Recovering}
	default:
		return Phrase{fmt.Sprintf("firing (%s)", severity), Tone(severity)}
	}
}

// IsJudged is false while a group's numbers are stale or incomplete. They would be mistaken for current ones.
func (s Status) IsJudged() bool { return s != StatusBlind && s != StatusLoading }

// IsJudged is that of its status.
func (v *Glance) IsJudged() bool { return v.Status.IsJudged() }

var statusTones = map[Status]Tone{StatusOK: Good, StatusBehind: Pending, StatusBlind: Unknown, StatusPartial: Unknown}

func (v *Glance) state() Phrase {
	switch {
	case v.Held:
		return Phrase{string(v.Status) + " (was firing)", Unknown}
	case (v.Status == StatusFiring || v.Status == StatusPending) && v.Severity != nil:
		return AlertState(alerting.State(v.Status), *v.Severity, v.Recovering)
	default:
		return Phrase{string(v.Status), statusTones[v.Status]}
	}
}

// Show puts a group into words.
func (v *Glance) Show() Shown {
	shown := Shown{State: v.state(), Figures: map[string]string{}}
	if v.IsJudged() {
		shown.Figures = showFigures(v.Signals, v.Unreadable > 0)
	}
	shown.Caveat = wording.DescribeUnreadable(v.Unreadable, int(v.Signals["partitions"].Number))
	return shown
}

// ShowPartition puts one of the group's partitions into words.
func (v *Glance) ShowPartition(p *Partition) Shown {
	if !v.IsJudged() || p.Status == partitionStale {
		return Shown{State: Phrase{partitionStale, Unknown}, Figures: map[string]string{}}
	}
	return Shown{State: Phrase{Text: p.Status}, Figures: showFigures(p.Signals, false)}
}

// AddWords shows a group, each of its partitions, and each member by the sums of its own.
func (d *Detail) AddWords() {
	d.Shown = new(d.Show())
	sums := map[string]*memberSums{}
	for i := range d.Members {
		sums[d.Members[i].ID] = &memberSums{lag: math.NaN(), behind: math.NaN(), consumeRate: math.NaN()}
	}
	for i := range d.Partitions {
		p := &d.Partitions[i]
		p.Shown = new(d.ShowPartition(p))
		if p.Member != nil && sums[*p.Member] != nil {
			sums[*p.Member].add(p)
		}
	}
	for i := range d.Members {
		m, sum := &d.Members[i], sums[d.Members[i].ID]
		m.Partitions = sum.partitions
		m.Shown = &Shown{Figures: showFigures(map[string]series.Value{
			"lag": {Number: sum.lag}, "behind": {Number: sum.behind}, "consume_rate": {Number: sum.consumeRate},
		}, sum.isPartial)}
	}
	slices.SortStableFunc(d.Members, func(a, b Member) int {
		return cmp.Or(cmp.Compare(sums[b.ID].rank(), sums[a.ID].rank()), cmp.Compare(a.ClientID, b.ClientID))
	})
}

type memberSums struct {
	lag, behind, consumeRate float64
	partitions               int
	isPartial                bool
}

func (m *memberSums) add(p *Partition) {
	isCurrent := p.Shown.State.Text != partitionStale
	m.partitions++
	m.isPartial = m.isPartial || !isCurrent
	if isCurrent {
		m.lag = series.Sum(m.lag, p.Signals["lag"].Number)
		m.behind = series.Max(m.behind, p.Signals["behind"].Number)
		m.consumeRate = series.Sum(m.consumeRate, p.Signals["consume_rate"].Number)
	}
}

// rank is coarse, so that the rows of members which keep up stay where they are.
func (m *memberSums) rank() float64 { return math.Floor(m.behind / 10) }
