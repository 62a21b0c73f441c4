package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"lagwatch/internal/replica"
)

// Replicate has the API cover the groups of a cluster's other replicas too.
func (s *Server) Replicate(cluster string, view func() replica.View) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.clusters {
		if c.name == cluster {
			c.replica.Store(&view)
		}
	}
}

func (s *Server) views() []replica.View {
	views := []replica.View{}
	for _, c := range s.watched() {
		if view := c.replica.Load(); view != nil {
			views = append(views, (*view)())
		}
	}
	return views
}

func (s *Server) replicas(*http.Request) (any, error) {
	return replica.ViewsBody{At: now(), Clusters: s.views()}, nil
}

// gather asks each other replica for its own part, unless that is all that is asked of this one.
func gather[T any](ctx context.Context, s *Server, path string, query url.Values) []replica.Answer[T] {
	var others []replica.Peer
	for _, view := range s.views() {
		others = append(others, view.Others()...)
	}
	if query.Get("local") == "true" || len(others) == 0 {
		return nil
	}
	slices.SortFunc(others, func(a, b replica.Peer) int { return cmp.Compare(a.ID, b.ID) })
	return replica.Gather[T](ctx, s.Peers, slices.Compact(others), path, query)
}

// parts gives the other replicas' answers to a request, and why any is missing.
func parts[T any](s *Server, r *http.Request) (bodies []T, missing []string) {
	for _, a := range gather[T](r.Context(), s, r.URL.Path, r.URL.Query()) {
		if a.Err != nil {
			missing = append(missing, a.Err.Error())
		} else if a.Found {
			bodies = append(bodies, a.Body)
		}
	}
	return bodies, missing
}

// anywhere answers for a group from whichever replica has it.
func (s *Server) anywhere(local answer) answer {
	return func(r *http.Request) (any, error) {
		body, err := local(r)
		var failed failure
		unknown := errors.As(err, &failed) && failed.status == http.StatusNotFound
		query := r.URL.Query()
		if !unknown && (err != nil || s.Clusters == 1 || query.Get("cluster") != "") {
			return body, err
		}
		name := cmp.Or(r.PathValue("group"), query.Get("group"))
		route, _, _ := strings.Cut(r.Pattern, "{")
		query.Set("group", name)
		for _, a := range gather[json.RawMessage](r.Context(), s, route, query) {
			switch {
			case a.Found && err == nil:
				return nil, failure{http.StatusBadRequest, AmbiguousGroup("several clusters", name)}
			case a.Found:
				body = a.Body
				err = nil
			case a.Err != nil && err != nil:
				err = a.Err // it may be that one's
			}
		}
		return body, err
	}
}

// Silencing reports whether a silence holds back a warning or critical alert of any cluster or replica.
// One that does not answer is taken to need none, since a silence that stays too long hides pages.
func (s *Server) Silencing(ctx context.Context, id string) bool {
	r, _ := http.NewRequestWithContext(ctx, http.MethodGet, "/api/v1/alerts", nil) // it is well formed
	body, err := s.listAlerts(r)
	return err != nil || slices.ContainsFunc(body.Alerts, func(a alertBody) bool {
		return a.FiredAt != nil && a.Labels["severity"] != "info" && slices.Contains(a.SilencedBy, id)
	})
}
