package cluster

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"lagwatch/engine"
)

// OverviewPageSize is how many groups one page of the overview lists.
const OverviewPageSize = 50

// noOwner is the owner to ask for, to list the groups that no override gives a label.
const noOwner = "none"

// An OverviewFilter picks groups, and one page of them.
type OverviewFilter struct {
	Search string        // part of a group's name, or the whole name of a cause or an origin
	Owner  string        // a label that an override gives, as name=value
	Status engine.Status // empty for any
	Page   int           // counted from 0
	// AndEarlier asks for the pages before Page too. Replicas ask each other for that, because the groups of
	// one merged page may be on any earlier page of one replica.
	AndEarlier bool
}

// An Overview is one page of the groups that pass a filter, so its size does not grow with the cluster's.
type Overview struct {
	At       time.Time             `json:"at"`
	Matched  int                   `json:"matched"`
	PageSize int                   `json:"page_size"`
	Statuses map[engine.Status]int `json:"statuses"` // counted before the filter by status
	Owners   []string              `json:"owners"`   // every label that overrides give, as name=value
	Total    engine.Series         `json:"total"`    // the sum of all the groups that matched
	Groups   []OverviewRow         `json:"groups"`
}

// An OverviewRow is a group with its chart.
type OverviewRow struct {
	engine.GroupView
	Series engine.Series `json:"series"`
}

// Overview returns one page of the groups that a query covers, worst first.
func (s *Set) Overview(ctx context.Context, q Query, filter OverviewFilter) (Overview, error) {
	others := askPeers[Overview](ctx, s, q, "overview", filter.peerParams())
	if len(others) == 0 {
		return s.ownOverview(ctx, q, filter)
	}

	upToPage := filter
	upToPage.AndEarlier = true
	overview, err := s.ownOverview(ctx, q, upToPage)
	if err != nil {
		return Overview{}, err
	}
	for _, other := range others {
		overview.add(other.Body)
	}
	slices.SortStableFunc(overview.Groups, func(a, b OverviewRow) int { return a.Compare(b.GroupView) })
	first, end := filter.rows()
	count := len(overview.Groups)
	overview.Groups = overview.Groups[min(first, count):min(end, count)]
	return overview, nil
}

// rows returns the index of the first row that is asked for, and the index after the last.
func (f OverviewFilter) rows() (first, end int) {
	end = (f.Page + 1) * OverviewPageSize
	if f.AndEarlier {
		return 0, end
	}
	return end - OverviewPageSize, end
}

func (f OverviewFilter) peerParams() url.Values {
	return url.Values{
		"search":      {f.Search},
		"owner":       {f.Owner},
		"status":      {string(f.Status)},
		"page":        {strconv.Itoa(f.Page)},
		"and_earlier": {"true"},
	}
}

func (f OverviewFilter) matchesOwner(g engine.GroupView) bool {
	if f.Owner == "" || (f.Owner == noOwner && len(g.Labels) == 0) {
		return true
	}
	for name, value := range g.Labels {
		if f.Owner == name+"="+value {
			return true
		}
	}
	return false
}

// add takes in another replica's overview.
func (o *Overview) add(other Overview) {
	o.Matched += other.Matched
	o.Groups = append(o.Groups, other.Groups...)
	o.Owners = append(o.Owners, other.Owners...)
	slices.Sort(o.Owners)
	o.Owners = slices.Compact(o.Owners)
	o.Total.Add(other.Total)
	for status, n := range other.Statuses {
		o.Statuses[status] += n
	}
}

// ownOverview filters the shared summaries, and asks the engines for signals and charts only after that.
func (s *Set) ownOverview(ctx context.Context, q Query, filter OverviewFilter) (Overview, error) {
	clusters, err := s.choose(q)
	if err != nil {
		return Overview{}, err
	}
	all, err := summarise(ctx, clusters)
	if err != nil {
		return Overview{}, err
	}
	overview, charted := filter.apply(all)
	for _, w := range clusters {
		err := w.read(ctx, func(e *engine.Engine) { overview.fillIn(e, w.Name, charted[w.Name]) })
		if err != nil {
			return Overview{}, err
		}
	}
	return overview, nil
}

// summarise lists the groups of some clusters, worst first, without their signals.
func summarise(ctx context.Context, clusters []*Watched) (Groups, error) {
	all := Groups{At: now()}
	for _, w := range clusters {
		summaries, err := w.Summaries(ctx)
		if err != nil {
			return Groups{}, err
		}
		all.Groups = slices.Grow(all.Groups, len(summaries))
		for _, summary := range summaries {
			all.Groups = append(all.Groups, summary.GroupView)
		}
		// Charts end at the engine's time, which in the demo is not the clock's.
		err = w.loop.Query(ctx, func(e *engine.Engine) { all.At = e.Now() })
		if err != nil {
			return Groups{}, err
		}
	}
	slices.SortStableFunc(all.Groups, engine.GroupView.Compare)
	return all, nil
}

// apply returns an overview whose charts are still empty, and the names of the groups that its total should sum,
// by cluster.
func (f OverviewFilter) apply(all Groups) (overview Overview, charted map[string][]string) {
	overview = Overview{
		At:       all.At,
		PageSize: OverviewPageSize,
		Statuses: map[engine.Status]int{},
		Owners:   ownersOf(all.Groups),
		Total:    engine.NewSeries(all.At),
		Groups:   []OverviewRow{},
	}
	charted = map[string][]string{}
	search := strings.ToLower(strings.TrimSpace(f.Search))
	first, end := f.rows()

	for _, g := range all.Groups {
		matchesSearch := g.Cause == search || strings.EqualFold(g.Origin, search) || strings.Contains(strings.ToLower(g.Group), search)
		if !matchesSearch || !f.matchesOwner(g) {
			continue
		}
		overview.Statuses[g.Status]++
		if f.Status != "" && f.Status != g.Status {
			continue
		}
		if overview.Matched >= first && overview.Matched < end {
			overview.Groups = append(overview.Groups, OverviewRow{GroupView: g, Series: engine.NewSeries(all.At)})
		}
		overview.Matched++
		if g.Status != engine.StatusDormant {
			charted[g.Cluster] = append(charted[g.Cluster], g.Group)
		}
	}
	return overview, charted
}

func ownersOf(groups []engine.GroupView) []string {
	owners := map[string]bool{}
	for _, g := range groups {
		for name, value := range g.Labels {
			owners[name+"="+value] = true
		}
	}
	return append([]string{}, slices.Sorted(maps.Keys(owners))...)
}

// fillIn adds one cluster's charts to the total, and gives that cluster's rows their signals and charts.
func (o *Overview) fillIn(e *engine.Engine, cluster string, charted []string) {
	for _, name := range charted {
		e.AddTo(o.Total, name)
	}
	for i := range o.Groups {
		row := &o.Groups[i]
		if row.Cluster != cluster {
			continue
		}
		e.AddTo(row.Series, row.Group)
		if view, found := e.View(row.Group); found {
			row.GroupView = view
		} else {
			row.Signals = map[string]engine.Value{} // the group was deleted after the summaries were made
		}
	}
}
