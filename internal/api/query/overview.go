package query

import (
	"context"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/series"
	"lagwatch/internal/api/view"
	"lagwatch/internal/text/human"
	"lagwatch/notifiers/incident"
)

// An Overview is one page of the groups that pass a filter, so its size does not grow with the cluster's.
type Overview struct {
	At       time.Time           `json:"at"`
	Matched  int                 `json:"matched"`
	PageSize int                 `json:"page_size"`
	Statuses map[view.Status]int `json:"statuses"` // counted before the filter by status
	Pager
	InScope int           `json:"in_scope"` // the groups of the cluster and the owner
	Unsure  int           `json:"unsure"`   // how many of those cannot be judged in full
	Held    int           `json:"held"`     // how many of the groups in Statuses have a firing alert, but cannot be judged
	Owners  []string      `json:"owners"`   // every label that overrides give, as name=value
	Total   series.Lines  `json:"total"`    // the sum of all the groups that matched
	Groups  []OverviewRow `json:"groups"`
	Present *Present      `json:"present,omitempty"`
	Gaps
}

// An OverviewRow is a group with its chart.
type OverviewRow struct {
	view.Glance
	Series series.Lines `json:"series,omitzero"`

	Found        string                    `json:"found,omitempty"`    // the host, client or topic by which a search has found it
	Hosts        string                    `json:"hosts,omitempty"`    // on which its trouble lies
	Silenced     bool                      `json:"silenced,omitempty"` // it has firing alerts, and silences hold back all of them
	Acknowledged *incident.Acknowledgement `json:"acknowledged,omitempty"`
}

func (r *OverviewRow) isBrief() bool { return r.Series.Lag == nil }

var (
	_ = serve(&Question[overviewQuery, Overview]{path: "overview", params: (*overviewQuery).params, answer: (*Set).overview})

	// overviewParts adds up what the replicas count, or the rows that they have of some groups. It keeps no page.
	overviewParts = &Question[overviewQuery, Overview]{
		path:   "overview",
		params: (*overviewQuery).params,
		answer: (*Set).overviewPart,
		merge:  adding((*Overview).add),
	}
)

// overview finds the page among brief rows, and only then asks for the signals and charts of that page.
func (s *Set) overview(ctx context.Context, q overviewQuery) (Overview, error) {
	q.books = s.readBooks()
	if len(q.groups) > 0 {
		return s.overviewPart(ctx, q)
	}
	upToPage := q
	upToPage.andEarlier = true
	upToPage.brief = true
	o, err := overviewParts.Ask(ctx, s, upToPage)
	if err != nil {
		return o, err
	}
	o.keepPage(q)
	if !q.brief {
		err = s.fillIn(ctx, q, &o)
	}
	if q.troubles != "" && err == nil {
		o.Present, err = s.present(ctx, q, &o)
	}
	return o, err
}

// overviewPart's charts end at the engines' time, which in the demo is not the clock's.
func (s *Set) overviewPart(ctx context.Context, q overviewQuery) (Overview, error) {
	at := now()
	err := s.each(q.Query, func(w *Watched) error { return w.loop.Query(ctx, func(e *engine.Engine) { at = e.Now() }) })
	o := newOverview(at)
	switch {
	case err != nil:
	case len(q.groups) > 0:
		o.Groups, err = s.ownRows(ctx, q, q.groups, at)
	default:
		err = o.count(ctx, s, q)
	}
	return o, err
}

func newOverview(at time.Time) Overview {
	return Overview{
		At: at, PageSize: PageSize, Total: series.NewLines(at),
		Statuses: map[view.Status]int{}, Owners: []string{}, Groups: []OverviewRow{},
	}
}

// add takes in another replica's overview.
func (o *Overview) add(other Overview) {
	o.Matched += other.Matched
	o.Held += other.Held
	o.InScope += other.InScope
	o.Unsure += other.Unsure
	o.Groups = append(o.Groups, other.Groups...)
	o.Owners = append(o.Owners, other.Owners...)
	o.Total.Add(other.Total)
	for status, n := range other.Statuses {
		o.Statuses[status] += n
	}
}

func (o *Overview) keepPage(filter overviewQuery) {
	slices.Sort(o.Owners)
	o.Owners = slices.Compact(o.Owners)
	slices.SortStableFunc(o.Groups, func(a, b OverviewRow) int { return compareRows(&a.Glance, &b.Glance) })
	o.Pager = newPager(filter.page, o.Matched, human.Count(float64(o.Matched), "group"))
	if filter.andEarlier {
		o.Groups = first(o.Groups, (o.Page+1)*PageSize)
	} else {
		o.Groups = onPage(o.Groups, o.Page)
	}
}

// fillIn gives the brief rows their signals and charts.
func (s *Set) fillIn(ctx context.Context, q overviewQuery, o *Overview) error {
	own, err := s.ownRows(ctx, q, o.briefGroups(), o.At)
	if err != nil {
		return err
	}
	o.replaceRows(own)

	if names := o.briefGroups(); len(names) > 0 {
		others := newOverview(o.At)
		overviewParts.mergePeers(ctx, s, overviewQuery{Query: q.Query, groups: names}, &others)
		o.replaceRows(others.Groups)
		o.Missing = union(o.Missing, others.Missing)
	}
	for i := range o.Groups {
		row := &o.Groups[i]
		if row.isBrief() { // its group or its replica has gone in the meantime
			row.Series = series.NewLines(o.At)
		}
		row.Shown = new(row.Show())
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
	byKey := map[groupKey]OverviewRow{}
	for _, row := range full {
		byKey[groupKey{row.Cluster, row.Group}] = row
	}
	for i, row := range o.Groups {
		if replacement, found := byKey[groupKey{row.Cluster, row.Group}]; found && row.isBrief() {
			replacement.Found = row.Found
			o.Groups[i] = replacement
		}
	}
}

// ownRows gives the full rows of those groups that this process judges.
func (s *Set) ownRows(ctx context.Context, q overviewQuery, names []string, at time.Time) ([]OverviewRow, error) {
	rows := []OverviewRow{}
	var outlines []view.Outline // of each row
	err := s.each(q.Query, func(w *Watched) error {
		return inParts(w.visitor(ctx), names, func(e *engine.Engine, name string) {
			if glance, found := view.GlanceAt(e, name); found {
				row := OverviewRow{Glance: glance, Series: series.NewLines(at), Hosts: human.List(view.HostsOf(e, name), 2)}
				e.Cluster.AddChartTo(row.Series, name)
				rows = append(rows, row)
				outlines = append(outlines, view.OutlineOf(e, name))
			}
		})
	})
	for i, row := range rows {
		if row.Severity == nil {
			continue
		}
		rows[i].Silenced = isSilenced(outlines[i].Alerts, q.books.muting())
		if in := q.books.open()[groupKey{row.Cluster, row.Group}]; in != nil {
			rows[i].Acknowledged = in.Acknowledged
		}
	}
	return rows, err
}

func isSilenced(alerts []view.Sketch, muting func(map[string]string) []string) (anyFires bool) {
	scratch := map[string]string{}
	for _, a := range alerts {
		if a.IsFiring() && len(muting(a.Labels(scratch))) == 0 {
			return false
		}
		anyFires = anyFires || a.IsFiring()
	}
	return anyFires
}
