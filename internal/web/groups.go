package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/notifiers"
)

// GroupsBody is the answer of /api/v1/groups.
type GroupsBody struct {
	At      time.Time          `json:"at"`
	Groups  []engine.GroupView `json:"groups"`
	Missing []string           `json:"missing,omitempty"` // why some replicas' groups are left out
}

// GroupBody is the answer of /api/v1/groups/{group}.
type GroupBody struct {
	At    time.Time          `json:"at"`
	Group engine.GroupDetail `json:"group"`
}

// ErrorBody is the answer of an API route that fails.
type ErrorBody struct {
	Error string `json:"error"`
}

// Groups reads the body of /api/v1/groups.
func Groups(e *engine.Engine) GroupsBody { return GroupsBody{At: e.Now(), Groups: e.Groups()} }

// Group reads the body of /api/v1/groups/{group}, if the group is known.
func Group(e *engine.Engine, name string) (GroupBody, bool) {
	detail, found := e.Group(name)
	return GroupBody{e.Now(), detail}, found
}

// Merge joins the groups of several clusters or replicas, worst first.
func Merge(bodies []GroupsBody) GroupsBody {
	if len(bodies) == 1 {
		return bodies[0]
	}
	all := GroupsBody{At: now(), Groups: []engine.GroupView{}}
	for _, body := range bodies {
		all.Groups = append(all.Groups, body.Groups...)
	}
	slices.SortStableFunc(all.Groups, engine.GroupView.Compare)
	return all
}

// Unowned keeps the groups that no route picks out.
func (b GroupsBody) Unowned(routing notifiers.Routing) GroupsBody {
	b.Groups = slices.DeleteFunc(slices.Clone(b.Groups), func(g engine.GroupView) bool {
		labels := map[string]string{"cluster": g.Cluster, "group": g.Group}
		maps.Copy(labels, g.Labels)
		return routing.Owns(labels)
	})
	return b
}

func (s *Server) groups(r *http.Request) (any, error) {
	clusters, err := s.chosen(r)
	bodies := make([]GroupsBody, len(clusters))
	for i := 0; i < len(clusters) && err == nil; i++ {
		bodies[i], err = clusters[i].groups.get(r.Context())
	}
	others, missing := parts[GroupsBody](s, r)
	all := Merge(append(bodies, others...))
	all.Missing = missing
	if r.URL.Query().Get("unowned") == "true" {
		all = all.Unowned(s.Dispatcher.Routing())
	}
	return all, err
}

func (s *Server) group(r *http.Request) (any, error) { return ofGroup(s, r, Group) }

// ofGroup reads the group that a request names, from the one cluster that has it.
func ofGroup[T any](s *Server, r *http.Request, read func(*engine.Engine, string) (T, bool)) (body T, err error) {
	clusters, err := s.chosen(r)
	name := cmp.Or(r.PathValue("group"), r.URL.Query().Get("group"))
	var having []*cluster
	for i := 0; i < len(clusters) && err == nil; i++ {
		err = clusters[i].ask(r.Context(), func(e *engine.Engine) {
			if one, found := read(e, name); found {
				body = one
				having = append(having, clusters[i])
			}
		})
	}
	switch {
	case err != nil:
	case len(having) == 0:
		err = failure{http.StatusNotFound, NoSuchGroup(names(clusters), name)}
	case len(having) > 1:
		err = failure{http.StatusBadRequest, AmbiguousGroup(names(having), name)}
	}
	return body, err
}

// NoSuchGroup says that a group is not known, and what to try.
func NoSuchGroup(clusters, group string) string {
	return fmt.Sprintf("cluster %s has no group %.200q; list the groups to see their names", clusters, group)
}

// AmbiguousGroup says that several clusters have a group, and what to try.
func AmbiguousGroup(clusters, group string) string {
	return fmt.Sprintf("%.200q is a group in each of %s; choose one with ?cluster= or --cluster", group, clusters)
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
