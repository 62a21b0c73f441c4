package query

import (
	"context"
	"slices"

	"lagwatch/engine"
	"lagwatch/internal/api/view"
)

// A counter goes through groups in any order. It keeps only those that can be on the page that is asked for, or before it.
type counter struct {
	*Overview
	filter overviewQuery
	labels map[[2]string]bool // as name and value
	worst  []view.Summary
	cutoff *view.Glance // no group that comes after this is worth keeping; nil until enough have been seen
}

// count adds this process's own groups to an overview, with brief rows.
func (o *Overview) count(ctx context.Context, s *Set, filter overviewQuery) error {
	c := counter{Overview: o, filter: filter, labels: map[[2]string]bool{}}
	err := s.each(filter.Query, func(w *Watched) error { return c.tour(ctx, w) })
	for label := range c.labels {
		o.Owners = append(o.Owners, label[0]+"="+label[1])
	}
	for _, g := range c.worst {
		o.Groups = append(o.Groups, OverviewRow{Glance: g.Brief(), Found: g.Found})
	}
	return err
}

// tour goes through a cluster in parts, so that no step of its engine waits for long.
func (c *counter) tour(ctx context.Context, w *Watched) (err error) {
	var part []view.Summary
	tour := view.NewTour()
	tour.Search = c.filter.Search
	for !tour.Done() && err == nil {
		if err := w.read(ctx, func(e *engine.Engine) { part = tour.Visit(e, part[:0]) }); err != nil {
			return err
		}
		matched := c.take(part)
		if !c.filter.matchesAll() && len(matched) > 0 {
			err = w.read(ctx, func(e *engine.Engine) { c.addCharts(e, matched) })
		}
	}
	if c.filter.matchesAll() {
		return w.read(ctx, func(e *engine.Engine) { e.Cluster.AddChartsTo(c.Total) })
	}
	return err
}

func (c *counter) addCharts(e *engine.Engine, groups []view.Summary) {
	for i := range groups {
		if g := &groups[i]; g.Status != view.StatusDormant {
			e.Cluster.AddChartTo(c.Total, g.Group)
		}
	}
}

// take counts some groups, and returns those that match. It overwrites its argument.
func (c *counter) take(groups []view.Summary) (matched []view.Summary) {
	matched = groups[:0]
	for i := range groups {
		g := &groups[i].Glance
		for name, value := range g.Labels {
			c.labels[[2]string{name, value}] = true
		}
		if !c.filter.matchesOwner(g) {
			continue
		}
		c.InScope++
		if !g.IsJudged() || g.Unreadable > 0 {
			c.Unsure++
		}
		if !c.filter.matchesSearch(&groups[i]) {
			continue
		}
		c.Statuses[g.Status]++
		if g.Held {
			c.Held++
		}
		if c.filter.matchesStatus(g) {
			c.keepIfAmongWorst(&groups[i])
			matched = append(matched, groups[i])
		}
	}
	c.Matched += len(matched)
	return matched
}

func (c *counter) keepIfAmongWorst(g *view.Summary) {
	if c.cutoff != nil && compareRows(&g.Glance, c.cutoff) > 0 {
		return
	}
	c.worst = append(c.worst, *g)
	if wanted := (c.filter.page + 1) * PageSize; len(c.worst) == 2*wanted {
		slices.SortFunc(c.worst, func(a, b view.Summary) int { return compareRows(&a.Glance, &b.Glance) })
		c.worst = c.worst[:wanted]
		c.cutoff = new(c.worst[wanted-1].Glance)
	}
}
