// Package view copies what an engine knows into the forms that the API and the commands show.
//
// A view is taken between two steps, and can then be used on another goroutine. It holds the numbers of each group's
// last evaluation. Taking one changes no alert.
package view

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"lagwatch/engine"
	"lagwatch/engine/diagnose"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// Status sums up a group.
type Status string

// The statuses of a group.
const (
	StatusFiring  Status = "firing"
	StatusPending Status = "pending"
	StatusBlind   Status = "blind" // its commits or its watermarks cannot be read
	StatusLoading Status = "loading"
	StatusPartial Status = "partial" // it has no alert, but some of its partitions cannot be read
	StatusBehind  Status = "behind"  // it was so before lagwatch first saw it, and has got no worse
	StatusOK      Status = "ok"
	StatusDormant Status = "dormant"
)

// Statuses lists them all, worst first.
var Statuses = []Status{StatusFiring, StatusPending, StatusBlind, StatusLoading, StatusPartial, StatusBehind, StatusOK, StatusDormant}

// A Glance is a group at a glance.
type Glance struct {
	Cluster    string            `json:"cluster"`
	Group      string            `json:"group"`
	Status     Status            `json:"status"`
	Severity   *string           `json:"severity"` // of its worst firing alert, or else of its worst pending one
	Cause      string            `json:"cause"`
	Origin     string            `json:"origin,omitempty"` // see alerting.Link
	Labels     map[string]string `json:"labels"`           // from overrides
	Rebalances int64             `json:"rebalances"`       // that lagwatch knows of
	Signals    Signals           `json:"signals"`

	ClaimedBy  []string `json:"claimed_by,omitempty"` // if several teams claim it, so that none owns it
	Recovering bool     `json:"recovering,omitempty"` // it has a firing alert, but is catching up
	Held       bool     `json:"held,omitempty"`       // it has a firing alert, but cannot be judged
	Unreadable int      `json:"unreadable,omitempty"` // how many of its partitions cannot be read, while others can

	Shown *Shown `json:"shown,omitempty"` // a list of all groups leaves it to the reader; see [Glance.Show]

	rank [6]float64 // its sort key; the greater, the worse
}

// Compare puts the worse of two views first.
func (v Glance) Compare(other Glance) int {
	return cmp.Or(slices.Compare(other.sortKey(), v.sortKey()), strings.Compare(v.Group, other.Group), strings.Compare(v.Cluster, other.Cluster))
}

func (v *Glance) sortKey() []float64 {
	if v.rank == [6]float64{} { // the view was decoded from JSON
		v.setRank(v.Signals["behind"].Number, v.Signals["lag_age"].Number, v.Signals["lag"].Number)
	}
	return v.rank[:]
}

func (v *Glance) setRank(behind, lagAge, lag float64) {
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
	v.rank = [...]float64{-float64(slices.Index(Statuses, status)), needsHelp, float64(severity), behind, lagAge, lag}
}

// Groups lists every group, worst first.
func Groups(e *engine.Engine) []Glance {
	views := make([]Glance, 0, len(e.Cluster.Groups))
	for _, g := range e.Cluster.Listed {
		views = append(views, GlanceOf(e, g))
	}
	slices.SortFunc(views, Glance.Compare)
	return views
}

// GlanceAt gives one group at a glance.
func GlanceAt(e *engine.Engine, name string) (Glance, bool) {
	g := e.Cluster.Groups[name]
	if g == nil {
		return Glance{}, false
	}
	return GlanceOf(e, g), true
}

// GlanceOf gives a group with all its signals.
func GlanceOf(e *engine.Engine, g *model.Group) Glance {
	view := glanceWithoutSignals(e, g)
	view.Signals = signalValues(e.Meter.Readable(g))
	return view
}

// listedSignals are all that a table of groups needs, for its cells and its order.
var listedSignals = signalsNamed("lag", "behind", "lag_time", "lag_age", "produce_rate", "consume_rate", "members", "partitions")

// FiguresOf gives a group with only the signals that a table of groups shows.
func FiguresOf(e *engine.Engine, g *model.Group) Glance {
	view, whole := glanceWithoutSignals(e, g), e.Meter.Readable(g)
	view.Signals = make(Signals, len(listedSignals))
	for i := range listedSignals {
		view.Signals[listedSignals[i].Name] = listedSignals[i].Read(&whole)
	}
	return view
}

// BareGlanceOf leaves out a group's Signals, which are most of a view's cost.
func BareGlanceOf(e *engine.Engine, g *model.Group) Glance { return glanceWithoutSignals(e, g) }

// Brief is for a view that was taken without signals. It adds those by which it can be ranked again after it has been sent.
func (v Glance) Brief() Glance {
	v.Signals = map[string]series.Value{"behind": {Number: v.rank[3]}, "lag_age": {Number: v.rank[4]}, "lag": {Number: v.rank[5]}}
	return v
}

// noLabels is encoded as {} in JSON, where a nil map would be null.
var noLabels = map[string]string{}

func labelsOf(g *model.Group) map[string]string {
	if g.Labels == nil {
		return noLabels
	}
	return g.Labels
}

func glanceWithoutSignals(e *engine.Engine, g *model.Group) Glance {
	view := Glance{
		Cluster:    e.Cluster.Name,
		Group:      g.Name,
		Status:     status(e, g),
		Cause:      g.Diagnosis.Cause.String(),
		Origin:     g.Link.Origin(),
		Labels:     labelsOf(g),
		Rebalances: g.Rebalances.Get().Total,
		ClaimedBy:  g.Rivals.Get(),
		Recovering: isRecovering(e, g),
	}
	view.Held = !view.IsJudged() && (g.Firing > 0 || e.Memory.Restored[g.Name] != nil)
	if g.HasAlerts() {
		view.Severity = new(worstSeverity(e, g).String())
	}
	if whole := e.Meter.Group(g); view.IsJudged() && view.Status != StatusDormant {
		view.Unreadable = whole.Unreadable()
	}
	r := g.Readable()
	view.setRank(r.Behind, r.LagAge, r.Lag)
	return view
}

func status(e *engine.Engine, g *model.Group) Status {
	lacksWatermarks := g.Reading.Partitions > 0 && !g.Reading.Fresh
	switch {
	case g.ShardState() == offsets.Loading:
		return StatusLoading
	case !e.Cluster.CanJudge(g):
		return StatusBlind
	case g.Dormant || (g.IsLeftover() && g.Reading.Lag > 0 && !g.HasAlerts()):
		return StatusDormant
	case lacksWatermarks && math.IsNaN(g.Reading.Lag) && e.Cluster.Now.Sub(g.SeenAt) < e.Cluster.StaleAfter:
		return StatusLoading // its first watermarks are on their way
	case lacksWatermarks:
		return StatusBlind
	case g.Firing > 0:
		return StatusFiring
	case g.Pending > 0:
		return StatusPending
	case g.IsPartial():
		return StatusPartial
	case g.HasOldBacklog():
		return StatusBehind
	default:
		return StatusOK
	}
}

// isRecovering reports whether a firing group's backlog is shrinking, or has been read while its alerts wait to resolve.
func isRecovering(e *engine.Engine, g *model.Group) bool {
	switch {
	case g.Firing == 0 || status(e, g) != StatusFiring || g.Diagnosis.Cause.DoesLastingHarm():
		return false
	case slices.ContainsFunc(g.WriteOffs.Get(), func(w model.WriteOff) bool { return w.Kind < model.LogCut }):
		return false // its lag has gone unread
	case g.Diagnosis.Cause != diagnose.None:
		return g.Diagnosis.Draining
	}
	for _, a := range e.Meter.Group(g).Alerts() {
		if a.IsFiring() && !a.Timer.HasStarted() {
			return false
		}
	}
	return true
}

// worstSeverity counts pending alerts only if none fires.
func worstSeverity(e *engine.Engine, g *model.Group) (worst rules.Severity) {
	for _, a := range e.Meter.Group(g).Alerts() {
		if a.IsFiring() || g.Firing == 0 {
			worst = max(worst, a.Severity)
		}
	}
	return worst
}
