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
	"lagwatch/rules"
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

func (s *Server) overview(r *http.Request) (any, error) {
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
		return nil, err
	}
	slices.SortStableFunc(all.Groups, engine.GroupView.Compare)
	query, owners := r.URL.Query(), map[string]bool{}
	search, owner, status := strings.ToLower(strings.TrimSpace(query.Get("search"))), query.Get("owner"), engine.Status(query.Get("status"))
	page, _ := strconv.ParseUint(query.Get("page"), 10, 16) // from 0, which is also the default
	body := overviewBody{At: all.At, PageSize: overviewPage, Statuses: map[engine.Status]int{}, Total: engine.NewSeries(all.At), Groups: []overviewRow{}}
	matched := map[string][]string{} // by cluster
	for _, g := range all.Groups {
		owned := owner == "" || (owner == noOwner && len(g.Labels) == 0)
		for name, value := range g.Labels {
			owners[name+"="+value], owned = true, owned || owner == name+"="+value
		}
		if !owned || (g.Cause != search && !strings.Contains(strings.ToLower(g.Group), search)) {
			continue
		}
		if body.Statuses[g.Status]++; status != "" && status != g.Status {
			continue
		}
		if body.Matched/overviewPage == int(page) {
			body.Groups = append(body.Groups, overviewRow{g, engine.NewSeries(all.At)})
		}
		if body.Matched++; g.Status != engine.StatusDormant {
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

type historyBody struct {
	At      time.Time      `json:"at"`
	History engine.History `json:"history"`
}

func (s *Server) history(r *http.Request) (any, error) {
	return ofGroup(s, r, func(e *engine.Engine, name string) (historyBody, bool) {
		history, found := e.History(name)
		return historyBody{e.Now(), history}, found
	})
}

type tryBody struct {
	At time.Time `json:"at"`
	engine.Trial
}

func (s *Server) try(r *http.Request) (any, error) {
	clusters, err := s.chosen(r)
	if err != nil {
		return nil, err
	}
	scope := slices.Index([]string{rules.Partition: "partition", rules.Topic: "topic", rules.Group: "group"}, cmp.Or(r.URL.Query().Get("scope"), "group"))
	if scope < 0 {
		return nil, failure{http.StatusBadRequest, "scope must be partition, topic or group"}
	}
	condition, err := rules.ParseCondition(r.URL.Query().Get("expr"), engine.Catalogue(), rules.Scope(scope))
	if err != nil {
		return nil, failure{http.StatusBadRequest, err.Error()}
	}
	body := tryBody{now(), engine.Trial{Matches: []engine.TrialMatch{}}}
	for _, c := range clusters {
		err = cmp.Or(err, c.ask(r.Context(), func(e *engine.Engine) {
			t := e.Try(condition, rules.Scope(scope))
			body.True, body.False, body.Unknown, body.Matches = body.True+t.True, body.False+t.False, body.Unknown+t.Unknown, append(body.Matches, t.Matches...)
		}))
	}
	return body, err
}
