package cluster

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/incident"
)

// OverviewPageSize is how many groups one page of the overview lists.
const OverviewPageSize = 50

// noOwner is the owner to ask for, to list the groups that no override gives a label.
const noOwner = "none"

// noCause is the cause of a healthy group.
const noCause = "none"

// An OverviewFilter picks groups, and one page of them.
type OverviewFilter struct {
	Search string        // part of a group's name, its cause or its origin
	Owner  string        // a label that an override gives, as name=value
	Status engine.Status // empty for any; firing also picks the groups whose alerts are held
	Page   int           // counted from 0; one past the end gives the last
	// AndEarlier asks for the pages before Page too. Replicas ask each other for that, because the groups of
	// one merged page may be on any earlier page of one replica.
	AndEarlier bool
}

// An Overview is one page of the groups that pass a filter, so its size does not grow with the cluster's.
type Overview struct {
	At       time.Time             `json:"at"`
	Matched  int                   `json:"matched"`
	Page     int                   `json:"page"`
	PageSize int                   `json:"page_size"`
	Statuses map[engine.Status]int `json:"statuses"` // counted before the filter by status
	Held     int                   `json:"held"`     // how many of those have a firing alert, but cannot be judged
	Owners   []string              `json:"owners"`   // every label that overrides give, as name=value
	Total    engine.Series         `json:"total"`    // the sum of all the groups that matched
	Groups   []OverviewRow         `json:"groups"`
	Missing  []string              `json:"missing,omitempty"` // why some replicas' groups are left out
}

// An OverviewRow is a group with its chart.
type OverviewRow struct {
	engine.GroupView
	Series engine.Series `json:"series"`
}

// Overview returns one page of the groups that a query covers, worst first.
func (s *Set) Overview(ctx context.Context, q Query, filter OverviewFilter) (Overview, error) {
	others, missing := peerParts[Overview](ctx, s, q, "overview", filter.peerParams())
	if len(others)+len(missing) == 0 {
		return s.ownOverview(ctx, q, filter)
	}

	upToPage := filter
	upToPage.AndEarlier = true
	overview, err := s.ownOverview(ctx, q, upToPage)
	if err != nil {
		return Overview{}, err
	}
	for _, other := range others {
		overview.add(other)
	}
	overview.Missing = missing
	slices.SortStableFunc(overview.Groups, func(a, b OverviewRow) int { return compareRows(a.GroupView, b.GroupView) })
	overview.Page = filter.pageAmong(overview.Matched)
	first, end := filter.rows(overview.Matched)
	count := len(overview.Groups)
	overview.Groups = overview.Groups[min(first, count):min(end, count)]
	return overview, nil
}

// compareRows puts the worse of two groups first. Groups with no alert and no cause go by name, because their lag
// differs at each refresh, and their rows would change places under the reader's finger.
func compareRows(a, b engine.GroupView) int {
	isCalm := func(g engine.GroupView) bool { return g.Severity == nil && g.Cause == noCause }
	switch {
	case a.Status != b.Status || (!isCalm(a) && !isCalm(b)):
		return a.Compare(b)
	case !isCalm(a):
		return -1
	case !isCalm(b):
		return 1
	default:
		return cmp.Or(strings.Compare(a.Group, b.Group), strings.Compare(a.Cluster, b.Cluster))
	}
}

// pageAmong gives the page to show of so many groups.
func (f OverviewFilter) pageAmong(matched int) int {
	return min(f.Page, max(0, matched-1)/OverviewPageSize)
}

// rows returns the index of the first row that is asked for, and the index after the last.
func (f OverviewFilter) rows(matched int) (first, end int) {
	end = (f.pageAmong(matched) + 1) * OverviewPageSize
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

// matchesSearch takes search in lower case. It finds a cause and an origin as the dashboard shows them.
func matchesSearch(g engine.GroupView, search string) bool {
	switch {
	case strings.Contains(strings.ToLower(g.Group), search) || g.Cause == search:
		return true
	case g.Origin != "" && strings.Contains("from "+strings.ToLower(g.Origin), search):
		return true
	default:
		return g.Cause != noCause && strings.Contains(strings.ReplaceAll(g.Cause, "_", " "), strings.ReplaceAll(search, "_", " "))
	}
}

func (f OverviewFilter) matchesStatus(g engine.GroupView) bool {
	return f.Status == "" || f.Status == g.Status || (f.Status == engine.StatusFiring && g.Held)
}

func (f OverviewFilter) matchesOwner(g engine.GroupView) bool {
	if f.Owner == noOwner {
		return len(g.Labels) == 0
	}
	return incident.Filter{Owner: f.Owner}.Owns(g.Labels)
}

// add takes in another replica's overview.
func (o *Overview) add(other Overview) {
	o.Matched += other.Matched
	o.Held += other.Held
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
	slices.SortStableFunc(all.Groups, compareRows)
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

	var matched []*engine.GroupView
	for i, g := range all.Groups {
		if !matchesSearch(g, search) || !f.matchesOwner(g) {
			continue
		}
		overview.Statuses[g.Status]++
		if g.Held {
			overview.Held++
		}
		if !f.matchesStatus(g) {
			continue
		}
		matched = append(matched, &all.Groups[i])
		if g.Status != engine.StatusDormant {
			charted[g.Cluster] = append(charted[g.Cluster], g.Group)
		}
	}

	overview.Matched = len(matched)
	overview.Page = f.pageAmong(len(matched))
	first, end := f.rows(len(matched))
	for _, g := range matched[first:min(end, len(matched))] {
		overview.Groups = append(overview.Groups, OverviewRow{GroupView: *g, Series: engine.NewSeries(all.At)})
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
