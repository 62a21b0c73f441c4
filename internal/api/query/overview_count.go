package query

import (
	"context"
	"slices"

	"lagwatch/engine"
	"lagwatch/engine/model"
	"lagwatch/internal/api/view"
)

// A counter goes through groups in any order. It keeps only those that can be on the page that is asked for, or before it.
type counter struct {
	*Overview
	filter overviewQuery
	labels map[[2]string]bool // as name and value
	worst  []*OverviewRow     // without their signals
	cutoff *view.Glance       // no group that comes after this is worth keeping; nil until enough have been seen
}

// count adds this process's own groups to an overview, with brief rows.
func (o *Overview) count(ctx context.Context, s *Set, filter overviewQuery) error {
	c := counter{Overview: o, filter: filter, labels: map[[2]string]bool{}}
	err := s.each(filter.Query, func(w *Watched) error { return c.tour(ctx, w) })
	for label := range c.labels {
		o.Owners = append(o.Owners, label[0]+"="+label[1])
	}
	for _, row := range c.worst {
		o.Groups = append(o.Groups, OverviewRow{Glance: row.Brief(), Found: row.Found})
	}
	return err
}

func (c *counter) tour(ctx context.Context, w *Watched) error {
	visit := func(read func(*engine.Engine)) error {
		defer c.keepWorst() // which sorts, so the loop does not wait for it
		return w.read(ctx, read)
	}
	begin := func(e *engine.Engine) {
		if c.filter.matchesAll() {
			e.Cluster.AddChartsTo(c.Total)
		}
	}
	return tour(visit, begin, c.take)
}

func (c *counter) take(e *engine.Engine, g *model.Group) {
	row := OverviewRow{Glance: view.BareGlanceOf(e, g)}
	for name, value := range row.Labels {
		c.labels[[2]string{name, value}] = true
	}
	if !c.filter.matchesOwner(&row.Glance) {
		return
	}
	c.InScope++
	if !row.IsJudged() || row.Unreadable > 0 {
		c.Unsure++
	}
	row.Found = view.Find(g, c.filter.Search)
	if !c.filter.matchesSearch(&row) {
		return
	}
	c.Statuses[row.Status]++
	if row.Held {
		c.Held++
	}
	if !c.filter.matchesStatus(&row.Glance) {
		return
	}
	c.Matched++
	if !c.filter.matchesAll() && row.Status != view.StatusDormant {
		e.Cluster.AddChartTo(c.Total, row.Group)
	}
	if c.cutoff == nil || compareRows(&row.Glance, c.cutoff) <= 0 {
		c.worst = append(c.worst, new(row))
	}
}

func (c *counter) keepWorst() {
	if wanted := (c.filter.page + 1) * PageSize; len(c.worst) >= 2*wanted {
		slices.SortFunc(c.worst, func(a, b *OverviewRow) int { return compareRows(&a.Glance, &b.Glance) })
		c.worst = c.worst[:wanted]
		c.cutoff = &c.worst[wanted-1].Glance
	}
}
