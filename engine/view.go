package engine

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// Views are copies, so they can be used on another goroutine. They hold the numbers of each group's
// last evaluation, and taking a view changes nothing in the engine.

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

var statusesWorstFirst = []Status{StatusFiring, StatusPending, StatusBlind, StatusLoading, StatusOK, StatusDormant}

// A GroupView is a group at a glance.
type GroupView struct {
	Cluster    string            `json:"cluster"`
	Group      string            `json:"group"`
	Status     Status            `json:"status"`
	Severity   *string           `json:"severity"` // of its worst firing alert, or else of its worst pending one
	Cause      string            `json:"cause"`
	Origin     string            `json:"origin,omitempty"` // see Link
	Labels     map[string]string `json:"labels"`           // from overrides
	Rebalances int64             `json:"rebalances"`       // that lagwatch knows of
	Signals    map[string]Value  `json:"signals"`

	ClaimedBy  []string `json:"claimed_by,omitempty"` // if several teams claim it, so that none owns it
	Recovering bool     `json:"recovering,omitempty"` // it has a firing alert, but is catching up
	Held       bool     `json:"held,omitempty"`       // it has a firing alert, but cannot be judged

	rank [6]float64 // its sort key; the greater, the worse
}

// Compare puts the worse of two views first.
func (v GroupView) Compare(other GroupView) int {
	return cmp.Or(slices.Compare(other.sortKey(), v.sortKey()), strings.Compare(v.Group, other.Group))
}

func (v *GroupView) sortKey() []float64 {
	if v.rank == [6]float64{} { // the view was decoded from JSON
		v.setRank(v.Signals["behind"].Number, v.Signals["lag_age"].Number, v.Signals["lag"].Number)
	}
	return v.rank[:]
}

func (v *GroupView) setRank(behind, lagAge, lag float64) {
	var severity rules.Severity
	if v.Severity != nil {
		_ = severity.UnmarshalText([]byte(*v.Severity)) // an unknown severity counts as none
	}
	status := v.Status
	if severity == rules.Info && (status == StatusFiring || status == StatusPending) {
		status = StatusOK // an info alert is not worth the top of the list
	}
	needsHelp := 1.0
	if v.Recovering && status == StatusFiring {
		needsHelp = 0
	}
	v.rank = [...]float64{-float64(slices.Index(statusesWorstFirst, status)), needsHelp, float64(severity), behind, lagAge, lag}
}

// Now is the time of the last step, and so of the views.
func (e *Engine) Now() time.Time { return e.now.Time() }

// Groups lists every group, worst first.
func (e *Engine) Groups() []GroupView {
	views := make([]GroupView, 0, len(e.groups))
	for _, g := range e.listed {
		views = append(views, e.groupView(g))
	}
	slices.SortFunc(views, GroupView.Compare)
	return views
}

// View gives one group at a glance.
func (e *Engine) View(name string) (GroupView, bool) {
	g := e.groups[name]
	if g == nil {
		return GroupView{}, false
	}
	return e.groupView(g), true
}

// A Summary is a group's view without its Signals, which are most of a view's cost.
type Summary struct {
	GroupView
	Numbers []float64 // the values of the signals that were asked for; NaN where unknown
}

// Summaries lists every group, worst first, with some of its signals.
// A name that is not a numeric signal of a group gives an unknown value.
func (e *Engine) Summaries(signals ...string) []Summary {
	summaries := make([]Summary, 0, len(e.groups))
	for tour := NewTour(signals...); !tour.Done(); {
		summaries = tour.Visit(e, summaries)
	}
	slices.SortFunc(summaries, func(a, b Summary) int { return a.Compare(b.GroupView) })
	return summaries
}

func groupNumberReader(name string) func(*subject) float64 {
	for i := range catalogue {
		if s := &catalogue[i]; s.Name == name && s.number != nil && s.isValueAt(rules.Group) {
			return s.number
		}
	}
	return func(*subject) float64 { return nan }
}

func (e *Engine) groupView(g *group) GroupView {
	whole := e.groupSubject(g)
	view := e.viewWithoutSignals(g)
	view.Signals = whole.values()
	return view
}

// noLabels is encoded as {} in JSON, where a nil map would be null.
var noLabels = map[string]string{}

func (e *Engine) viewWithoutSignals(g *group) GroupView {
	view := GroupView{
		Cluster:    e.cluster,
		Group:      g.name,
		Status:     e.status(g),
		Cause:      g.diagnosis.Cause.String(),
		Origin:     g.origin(),
		Labels:     g.labels,
		Rebalances: g.rebalances.total,
		ClaimedBy:  g.rivals,
		Recovering: e.isRecovering(g),
	}
	view.Held = (view.Status == StatusBlind || view.Status == StatusLoading) && (g.firing > 0 || e.restored[g.name] != nil)
	if view.Labels == nil {
		view.Labels = noLabels
	}
	if g.hasAlerts() {
		view.Severity = new(e.worstSeverity(g).String())
	}
	view.setRank(g.reading.behind, g.reading.lagAge, g.reading.lag)
	return view
}

func (e *Engine) status(g *group) Status {
	lacksWatermarks := g.reading.partitions > 0 && !g.reading.fresh
	switch {
	case g.shard.state == offsets.Loading:
		return StatusLoading
	case !e.canJudge(g.shard):
		return StatusBlind
	case g.dormant:
		return StatusDormant
	case lacksWatermarks && math.IsNaN(g.reading.lag) && e.now.Sub(g.seenAt) < e.staleAfter:
		return StatusLoading // its first watermarks are on their way
	case lacksWatermarks:
		return StatusBlind
	case g.firing > 0:
		return StatusFiring
	case g.pending > 0:
		return StatusPending
	default:
		return StatusOK
	}
}

// isRecovering reports whether a firing group's backlog is shrinking, or has been read while its alerts wait to resolve.
func (e *Engine) isRecovering(g *group) bool {
	switch {
	case g.firing == 0 || e.status(g) != StatusFiring || g.diagnosis.Cause.DoesLastingHarm():
		return false
	case slices.ContainsFunc(g.writeOffs, func(w writeOff) bool { return w.kind < logCut }):
		return false // its lag has gone unread
	case g.diagnosis.Cause != diagnose.None:
		return g.diagnosis.Draining
	}
	for _, a := range e.alerts(g) {
		if a.isFiring() && !a.timer.hasStarted() {
			return false
		}
	}
	return true
}

// worstSeverity counts pending alerts only if none fires.
func (e *Engine) worstSeverity(g *group) (worst rules.Severity) {
	for _, a := range e.alerts(g) {
		if a.isFiring() || g.firing == 0 {
			worst = max(worst, a.severity)
		}
	}
	return worst
}

// values reads every signal of the subject, except those that name it.
func (s *subject) values() map[string]Value {
	values := make(map[string]Value, len(catalogue))
	for i := range catalogue {
		signal := &catalogue[i]
		switch {
		case signal.isLabel || !signal.isValueAt(s.scope()):
		case signal.Unit == rules.Text:
			values[signal.Name] = Value{Number: nan, Text: signal.text(s)}
		default:
			values[signal.Name] = Value{Number: signal.number(s)}
		}
	}
	return values
}
