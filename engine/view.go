package engine

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"lagwatch/offsets"
	"lagwatch/rules"
)

// Views are copies, so they can be used on another goroutine. They hold the numbers of
// each group's last evaluation, and taking one changes nothing.

// Status sums up a group.
type Status string

// The statuses of a group.
const (
	StatusFiring  Status = "firing"
	StatusPending Status = "pending"
	StatusBlind   Status = "blind" // its commits or its watermarks cannot be read
	StatusLoading Status = "loading"
	StatusOK      Status = "ok"
	StatusDormant Status = "dormant"
)

var worstFirst = []Status{StatusFiring, StatusPending, StatusBlind, StatusLoading, StatusOK, StatusDormant}

// A GroupView is a group at a glance.
type GroupView struct {
	Cluster    string            `json:"cluster"`
	Group      string            `json:"group"`
	Status     Status            `json:"status"`
	Severity   *string           `json:"severity"` // of its worst firing alert, or else pending one
	Cause      string            `json:"cause"`
	Labels     map[string]string `json:"labels"`     // from overrides
	Rebalances int64             `json:"rebalances"` // that lagwatch knows of
	Signals    map[string]Value  `json:"signals"`

	rank [5]float64 // the greater, the worse
}

// A GroupDetail is a group with its members and partitions.
type GroupDetail struct {
	GroupView
	Members    []MemberView    `json:"members"`
	Partitions []PartitionView `json:"partitions"`
}

// A MemberView is one consumer of a group.
type MemberView struct {
	ID       string `json:"id"`
	ClientID string `json:"client_id"`
	Host     string `json:"host"`
}

// A PartitionView is one group on one partition. A nil field is unknown or absent.
type PartitionView struct {
	Topic     string           `json:"topic"`
	Partition int32            `json:"partition"`
	Status    string           `json:"status"` // ok, stale or abandoned
	Offset    *int64           `json:"offset"`
	Start     *int64           `json:"start"`
	End       *int64           `json:"end"`
	Member    *string          `json:"member"`
	Signals   map[string]Value `json:"signals"`

	rank [2]float64 // the greater, the worse
}

// Now is the time of the last step, and so of the views.
func (e *Engine) Now() time.Time { return e.now.time() }

// Groups lists every group, worst first.
func (e *Engine) Groups() []GroupView {
	views := make([]GroupView, 0, len(e.groups))
	for _, g := range e.groups {
		views = append(views, e.groupView(g))
	}
	slices.SortFunc(views, GroupView.Compare)
	return views
}

// Compare puts the worse of two views first.
func (v GroupView) Compare(other GroupView) int {
	return cmp.Or(slices.Compare(other.ranked(), v.ranked()), strings.Compare(v.Group, other.Group))
}

// ranked works out the rank of a view that was decoded.
func (v *GroupView) ranked() []float64 {
	if v.rank == [5]float64{} {
		v.setRank(v.Signals["behind"].Number, v.Signals["lag_age"].Number, v.Signals["lag"].Number)
	}
	return v.rank[:]
}

func (v *GroupView) setRank(behind, lagAge, lag float64) {
	var severity rules.Severity
	if v.Severity != nil {
		_ = severity.UnmarshalText([]byte(*v.Severity)) // one that is unknown counts as none
	}
	status := v.Status
	if severity == rules.Info && (status == StatusFiring || status == StatusPending) { // not worth the top of the list
		status = StatusOK
	}
	v.rank = [...]float64{-float64(slices.Index(worstFirst, status)), float64(severity), behind, lagAge, lag}
}

// Group gives one group, with its partitions worst first.
func (e *Engine) Group(name string) (GroupDetail, bool) {
	g := e.groups[name]
	if g == nil {
		return GroupDetail{}, false
	}
	detail := GroupDetail{GroupView: e.groupView(g), Members: []MemberView{}, Partitions: []PartitionView{}}
	for _, m := range g.members {
		detail.Members = append(detail.Members, MemberView{m.ID, m.ClientID, m.Host})
	}
	for s := range e.subjects(g) { // topic by topic, so that each is ranked once
		if s.position != nil {
			detail.Partitions = append(detail.Partitions, e.partitionView(s))
		}
	}
	slices.SortStableFunc(detail.Partitions, func(a, b PartitionView) int { return slices.Compare(b.rank[:], a.rank[:]) })
	return detail, true
}

func (e *Engine) worstPartitions(g *group) []subject {
	partitions := slices.DeleteFunc(slices.Collect(e.subjects(g)), func(s subject) bool { return s.position == nil })
	slices.SortStableFunc(partitions, func(a, b subject) int {
		return cmp.Or(cmp.Compare(b.urgency(), a.urgency()), cmp.Compare(b.reading().lag, a.reading().lag))
	})
	return partitions
}

// A PositionView is the numbers of one group on one partition, without the cost of all its signals.
type PositionView struct {
	Cluster, Group, Topic    string
	Partition                int32
	Committed                bool
	Offset, Start, End       int64
	Lag, Behind              float64
	ProduceRate, ConsumeRate float64 // NaN if unknown
}

// Positions lists those that are in sight, in no order.
func (e *Engine) Positions() []PositionView {
	views := make([]PositionView, 0, e.stats.Partitions)
	for _, g := range e.groups {
		for s := range e.subjects(g) {
			if p, r := s.position, s.reading(); p != nil && r.fresh && e.fresh(p.log) && e.sees(g.shard) {
				views = append(views, PositionView{
					e.cluster, g.name, s.subscription.topic.name, p.partition, p.committed, p.offset, p.log.start, p.log.end, r.lag, r.behind, r.produceRate, r.consumeRate,
				})
			}
		}
	}
	return views
}

// urgency orders partitions by how long their records have waited, and abandoned ones last.
func (s *subject) urgency() float64 {
	if s.subscription.abandoned {
		return nan
	}
	return s.reading().lagAge
}

// Alerts lists the pending and firing alerts, by group.
func (e *Engine) Alerts() []Alert {
	var alerts []Alert
	names := slices.AppendSeq([]string{""}, maps.Keys(e.restored))
	for name, g := range e.groups {
		if g.firing+g.pending > 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		alerts = append(alerts, e.alertsNamed(name)...)
	}
	return alerts
}

var noLabels = map[string]string{}

func (e *Engine) groupView(g *group) GroupView {
	view := e.bareView(g)
	view.Signals = (&subject{e, g, nil, nil}).values()
	return view
}

func (e *Engine) bareView(g *group) GroupView {
	view := GroupView{Cluster: e.cluster, Group: g.name, Status: e.status(g), Cause: g.cause.String(), Rebalances: g.rebalances.total}
	view.Labels = g.labels
	if view.Labels == nil {
		view.Labels = noLabels
	}
	if severity := e.severity(g); severity != 0 {
		view.Severity = new(severity.String())
	}
	view.setRank(g.reading.behind, g.reading.lagAge, g.reading.lag)
	return view
}

func (e *Engine) status(g *group) Status {
	unseen := g.reading.partitions > 0 && !g.reading.fresh
	switch {
	case g.shard.state == offsets.Loading:
		return StatusLoading
	case !e.sees(g.shard):
		return StatusBlind
	case g.dormant:
		return StatusDormant
	case unseen && math.IsNaN(g.reading.lag) && e.now-g.seenAt < e.staleAfter:
		return StatusLoading // its first watermarks are on their way
	case unseen:
		return StatusBlind
	case g.firing > 0:
		return StatusFiring
	case g.pending > 0:
		return StatusPending
	default:
		return StatusOK
	}
}

func (e *Engine) severity(g *group) (worst rules.Severity) {
	if g.firing+g.pending == 0 {
		return 0
	}
	for s := range e.subjects(g) {
		for _, a := range *s.alerts() {
			if a.firedAt != 0 || g.firing == 0 {
				worst = max(worst, a.rule.Severity)
			}
		}
	}
	return worst
}

func (e *Engine) partitionView(s subject) PartitionView {
	p := s.position
	view := PartitionView{Topic: s.subscription.topic.name, Partition: p.partition, Status: "ok", Signals: s.values(), rank: [2]float64{s.urgency(), p.reading.lag}}
	if s.subscription.abandoned {
		view.Status = "abandoned"
	} else if !e.fresh(p.log) {
		view.Status = "stale"
	}
	if p.committed {
		view.Offset = new(p.offset)
	}
	if p.log.known() {
		view.Start = new(p.log.start)
		view.End = new(p.log.end)
	}
	if p.owner != nil {
		view.Member = new(p.owner.ID)
	}
	return view
}

func (s *subject) values() map[string]Value {
	values := make(map[string]Value, len(catalogue))
	for i := range catalogue {
		switch signal := &catalogue[i]; {
		case signal.label || signal.Takes != rules.Nothing || !slices.Contains(signal.Scopes, s.scope()):
		case signal.Unit == rules.Text:
			values[signal.Name] = Value{Number: nan, Text: signal.text(s)}
		default:
			values[signal.Name] = Value{Number: signal.number(s)}
		}
	}
	return values
}
