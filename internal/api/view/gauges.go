package view

import (
	"slices"

	"lagwatch/engine"
	"lagwatch/engine/diagnose"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
)

// Gauges are what /metrics gives of one cluster's groups. A scrape needs them all at once, since it lists each metric's
// series together, so they are kept small.
type Gauges struct {
	Cluster string
	Groups  []Gauged // in no order

	numbers []float64       // the values of measure.Metrics, for each group in turn
	subject measure.Subject // the one being read, which is kept here so that reading it allocates nothing
}

// Gauged is one of those groups.
type Gauged struct {
	Name       string
	Labels     map[string]string // from overrides
	Rebalances int64
	Cause      diagnose.Cause
	status     uint8 // its place in Statuses
}

// Status sums up the group.
func (g *Gauged) Status() Status { return Statuses[g.status] }

// Begin makes room for an engine's groups.
func (all *Gauges) Begin(e *engine.Engine) {
	all.Cluster = e.Cluster.Name
	all.Groups = make([]Gauged, 0, len(e.Cluster.Listed))
	all.numbers = make([]float64, 0, len(e.Cluster.Listed)*len(measure.Metrics))
}

// Add reads one group.
func (all *Gauges) Add(e *engine.Engine, g *model.Group) {
	all.Groups = append(all.Groups, Gauged{
		Name: g.Name, Labels: g.Labels, Rebalances: g.Rebalances.Get().Total, Cause: g.Diagnosis.Cause,
		status: uint8(slices.Index(Statuses, status(e, g))),
	})
	all.subject = e.Meter.Readable(g)
	for i := range measure.Metrics {
		all.numbers = append(all.numbers, measure.Metrics[i].Read(&all.subject).Number)
	}
}

// Number takes places in Groups and in measure.Metrics. It gives NaN for what is unknown.
func (all *Gauges) Number(group, metric int) float64 {
	return all.numbers[group*len(measure.Metrics)+metric]
}
