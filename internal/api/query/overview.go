package query

import (
	"context"
	"net/url"
	"slices"
	"time"

	"lagwatch/engine"
)

// An Overview is one page of the groups that pass a filter, so its size does not grow with the cluster's.
type Overview struct {
	At       time.Time             `json:"at"`
	Matched  int                   `json:"matched"`
	PageSize int                   `json:"page_size"`
	Statuses map[engine.Status]int `json:"statuses"` // counted before the filter by status
	Page     int                   `json:"page"`
	Held     int                   `json:"held"`   // how many of the groups in Statuses have a firing alert, but cannot be judged
	Owners   []string              `json:"owners"` // every label that overrides give, as name=value
	Total    engine.Series         `json:"total"`  // the sum of all the groups that matched
	Groups   []OverviewRow         `json:"groups"`
	Missing  []string              `json:"missing,omitempty"` // why some replicas' groups are left out
}

// An OverviewRow is a group with its chart.
type OverviewRow struct {
	engine.GroupView
	Series engine.Series `json:"series,omitzero"`
}

func (r *OverviewRow) isBrief() bool { return r.Series.Lag == nil }

// Overview returns one page of the groups that a query covers, worst first. It finds the page among brief rows,
// and only then asks for the signals and charts of that page.
func (s *Set) Overview(ctx context.Context, q Query, filter OverviewFilter) (Overview, error) {
	clusters, err := s.choose(q)
	if err != nil {
		return Overview{}, err
	}
	overview, err := newOverview(ctx, clusters)
	if err != nil {
		return Overview{}, err
	}
	if len(filter.Groups) > 0 {
		overview.Groups, err = ownRows(ctx, clusters, filter.Groups, overview.At)
		return overview, err
	}

	if err := overview.count(ctx, clusters, filter); err != nil {
		return Overview{}, err
	}
	others, missing := peerParts[Overview](ctx, s, q, "overview", filter.peerParams())
	for _, other := range others {
		overview.add(other)
	}
	overview.Missing = missing
	overview.keepPage(filter)
	if !filter.Brief {
		err = s.fillIn(ctx, q, clusters, &overview)
	}
	return overview, err
}

// newOverview gives one with no groups. Its charts end at the engines' time, which in the demo is not the clock's.
func newOverview(ctx context.Context, clusters []*Watched) (Overview, error) {
	o := Overview{At: now(), PageSize: OverviewPageSize, Statuses: map[engine.Status]int{}, Owners: []string{}, Groups: []OverviewRow{}}
	for _, w := range clusters {
		if err := w.loop.Query(ctx, func(e *engine.Engine) { o.At = e.Now() }); err != nil {
			return Overview{}, err
		}
	}
	o.Total = engine.NewSeries(o.At)
	return o, nil
}

// add takes in another replica's overview.
func (o *Overview) add(other Overview) {
	o.Matched += other.Matched
	o.Held += other.Held
	o.Groups = append(o.Groups, other.Groups...)
	o.Owners = append(o.Owners, other.Owners...)
	o.Total.Add(other.Total)
	for status, n := range other.Statuses {
		o.Statuses[status] += n
	}
}

func (o *Overview) keepPage(filter OverviewFilter) {
	slices.Sort(o.Owners)
	o.Owners = slices.Compact(o.Owners)
	slices.SortStableFunc(o.Groups, func(a, b OverviewRow) int { return compareRows(&a.GroupView, &b.GroupView) })
	o.Page = filter.pageAmong(o.Matched)
	first, end := filter.rows(o.Matched)
	count := len(o.Groups)
	o.Groups = o.Groups[min(first, count):min(end, count)]
}

// fillIn gives the brief rows their signals and charts. The rows of a replica of an earlier release have those already.
func (s *Set) fillIn(ctx context.Context, q Query, clusters []*Watched, o *Overview) error {
	own, err := ownRows(ctx, clusters, o.briefGroups(), o.At)
	if err != nil {
		return err
	}
	o.replaceRows(own)

	if names := o.briefGroups(); len(names) > 0 {
		others, missing := peerParts[Overview](ctx, s, q, "overview", url.Values{"group": names})
		for _, other := range others {
			o.replaceRows(other.Groups)
		}
		o.Missing = slices.Compact(slices.Sorted(slices.Values(append(o.Missing, missing...))))
	}
	for i := range o.Groups {
		if row := &o.Groups[i]; row.isBrief() { // its group or its replica has gone in the meantime
			row.Series = engine.NewSeries(o.At)
		}
	}
	return nil
}

func (o *Overview) briefGroups() (names []string) {
	for _, row := range o.Groups {
		if row.isBrief() {
			names = append(names, row.Group)
		}
	}
	return names
}

func (o *Overview) replaceRows(full []OverviewRow) {
	type key struct{ cluster, group string }
	byKey := map[key]OverviewRow{}
	for _, row := range full {
		byKey[key{row.Cluster, row.Group}] = row
	}
	for i, row := range o.Groups {
		if replacement, found := byKey[key{row.Cluster, row.Group}]; found && row.isBrief() {
			o.Groups[i] = replacement
		}
	}
}

// ownRows gives the full rows of those groups that this process judges.
func ownRows(ctx context.Context, clusters []*Watched, names []string, at time.Time) ([]OverviewRow, error) {
	rows := []OverviewRow{}
	for _, w := range clusters {
		for part := range slices.Chunk(names, viewsAtOnce) {
			err := w.read(ctx, func(e *engine.Engine) { rows = appendRows(rows, e, part, at) })
			if err != nil {
				return nil, err
			}
		}
	}
	return rows, nil
}

func appendRows(rows []OverviewRow, e *engine.Engine, names []string, at time.Time) []OverviewRow {
	for _, name := range names {
		if view, found := e.View(name); found {
			row := OverviewRow{GroupView: view, Series: engine.NewSeries(at)}
			e.AddTo(row.Series, name)
			rows = append(rows, row)
		}
	}
	return rows
}
