package web

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"lagwatch/engine"
)

const (
	overviewPage = 50
	noOwner      = "none"
)

// overviewBody is one page of the groups that pass some filters, so that its size does not grow with the cluster's.
type overviewBody struct {
	At       time.Time             `json:"at"`
	Matched  int                   `json:"matched"`
	PageSize int                   `json:"page_size"`
	Statuses map[engine.Status]int `json:"statuses"` // before the filter by status
	Owners   []string              `json:"owners"`   // the labels that overrides give, as name=value
	Total    engine.Series         `json:"total"`    // of all that matched
	Groups   []overviewRow         `json:"groups"`
}

type overviewRow struct {
	engine.GroupView
	Series engine.Series `json:"series"`
}

// overview needs every page up to its own from each replica, to know which groups are on it.
func (s *Server) overview(r *http.Request) (any, error) {
	query := r.URL.Query()
	page, _ := strconv.ParseUint(query.Get("page"), 10, 16) // from 0, which is also the default
	first, end := int(page)*overviewPage, int(page+1)*overviewPage
	if query.Get("and_earlier") == "true" {
		first = 0
	}
	query.Set("and_earlier", "true")
	others := gather[overviewBody](r.Context(), s, r.URL.Path, query)
	if len(others) == 0 {
		return s.ownOverview(r, first, end)
	}
	body, err := s.ownOverview(r, 0, end)
	if err != nil {
		return nil, err
	}
	for _, other := range others {
		body.add(other.Body)
	}
	slices.SortStableFunc(body.Groups, func(a, b overviewRow) int { return a.Compare(b.GroupView) })
	body.Groups = body.Groups[min(first, len(body.Groups)):min(end, len(body.Groups))]
	return body, nil
}

func (b *overviewBody) add(other overviewBody) {
	b.Matched = b.Matched + other.Matched
	b.Groups = append(b.Groups, other.Groups...)
	b.Owners = append(b.Owners, other.Owners...)
	slices.Sort(b.Owners)
	b.Owners = slices.Compact(b.Owners)
	b.Total.Add(other.Total)
	for status, n := range other.Statuses {
		b.Statuses[status] += n
	}
}

func (s *Server) ownOverview(r *http.Request, first, end int) (overviewBody, error) {
	clusters, err := s.chosen(r)
	all := GroupsBody{At: now()}
	for i := 0; i < len(clusters) && err == nil; i++ {
		var groups []engine.Summary
		groups, err = clusters[i].summaries.get(r.Context())
		all.Groups = slices.Grow(all.Groups, len(groups))
		for _, g := range groups {
			all.Groups = append(all.Groups, g.GroupView)
		}
		err = cmp.Or(err, clusters[i].loop.Query(r.Context(), func(e *engine.Engine) { all.At = e.Now() }))
	}
	if err != nil {
		return overviewBody{}, err
	}
	slices.SortStableFunc(all.Groups, engine.GroupView.Compare)
	query, owners := r.URL.Query(), map[string]bool{}
	search, owner, status := strings.ToLower(strings.TrimSpace(query.Get("search"))), query.Get("owner"), engine.Status(query.Get("status"))
	body := overviewBody{At: all.At, PageSize: overviewPage, Statuses: map[engine.Status]int{}, Total: engine.NewSeries(all.At), Groups: []overviewRow{}}
	matched := map[string][]string{} // by cluster
	for _, g := range all.Groups {
		owned := owner == "" || (owner == noOwner && len(g.Labels) == 0)
		for name, value := range g.Labels {
			owners[name+"="+value] = true
			owned = owned || owner == name+"="+value
		}
		if !owned || (g.Cause != search && !strings.Contains(strings.ToLower(g.Group), search)) {
			continue
		}
		body.Statuses[g.Status]++
		if status != "" && status != g.Status {
			continue
		}
		if body.Matched >= first && body.Matched < end {
			body.Groups = append(body.Groups, overviewRow{g, engine.NewSeries(all.At)})
		}
		body.Matched++
		if g.Status != engine.StatusDormant {
			matched[g.Cluster] = append(matched[g.Cluster], g.Group)
		}
	}
	body.Owners = append([]string{}, slices.Sorted(maps.Keys(owners))...)
	for _, c := range clusters {
		err = cmp.Or(err, c.ask(r.Context(), func(e *engine.Engine) {
			for _, name := range matched[c.name] {
				e.AddTo(body.Total, name)
			}
			for i, row := range body.Groups {
				if row.Cluster != c.name {
					continue
				}
				e.AddTo(row.Series, row.Group)
				if view, found := e.View(row.Group); found {
					body.Groups[i].GroupView = view
				} else {
					body.Groups[i].Signals = map[string]engine.Value{} // it has just been deleted
				}
			}
		}))
	}
	return body, err
}
