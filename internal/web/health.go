package web

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/yamldoc"
	"lagwatch/notifiers"
	"lagwatch/offsets"
)

// ReloadStatus is how the last reading of rules and config went.
type ReloadStatus struct {
	At       time.Time          `json:"at"`
	OK       bool               `json:"ok"`
	Problems []*yamldoc.Problem `json:"problems"` // warnings too
	Failures int64              `json:"failures"` // since the start
}

type clusterStatus struct {
	Cluster string         `json:"cluster"`
	Ready   bool           `json:"ready"`
	Blind   bool           `json:"blind"`
	Loaded  float64        `json:"loaded"`
	Shards  map[string]int `json:"shards"`
	Groups  int            `json:"groups"`

	stats engine.Stats
}

func (c *cluster) status(ctx context.Context) (clusterStatus, error) {
	s := clusterStatus{Cluster: c.name, Shards: map[string]int{}}
	err := c.loop.Query(ctx, func(e *engine.Engine) { s.Ready, s.stats = e.Ready(), e.Stats() })
	s.Blind, s.Loaded, s.Groups = s.stats.Blind, s.stats.Loaded, s.stats.Groups
	for state, n := range s.stats.Shards {
		s.Shards[state.String()] = n
	}
	return s, err
}

// statuses goes through each loop, so that a stuck one is not called healthy.
func (s *Server) statuses(ctx context.Context) ([]clusterStatus, error) {
	statuses := []clusterStatus{}
	for _, c := range s.watched() {
		status, err := c.status(ctx)
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}

// Sees reports whether every cluster is being judged.
func (s *Server) Sees(ctx context.Context) bool {
	statuses, err := s.statuses(ctx)
	return err == nil && len(statuses) == s.Clusters && !slices.ContainsFunc(statuses, func(c clusterStatus) bool {
		return !c.Ready || c.Blind || c.stats.Shards[offsets.Blind] > 0
	})
}

func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	if _, err := s.statuses(r.Context()); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (s *Server) readiness(w http.ResponseWriter, r *http.Request) {
	statuses, err := s.statuses(r.Context())
	switch i := slices.IndexFunc(statuses, func(c clusterStatus) bool { return !c.Ready }); {
	case err != nil:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	case len(statuses) < s.Clusters:
		http.Error(w, "connecting", http.StatusServiceUnavailable)
	case i >= 0:
		c := statuses[i]
		http.Error(w, fmt.Sprintf("%s is %.0f%% loaded; shards: %d live, %d loading, %d unreadable",
			c.Cluster, 100*c.Loaded, c.Shards["live"], c.Shards["loading"], c.Shards["blind"]), http.StatusServiceUnavailable)
	default:
		fmt.Fprintln(w, "ready")
	}
}

type statusBody struct {
	At         time.Time       `json:"at"`
	Version    string          `json:"version"`
	Recording  bool            `json:"recording"`
	Clusters   []clusterStatus `json:"clusters"`
	Reload     ReloadStatus    `json:"reload"`
	StoreError string          `json:"store_error"`
}

func (s *Server) status(r *http.Request) (any, error) {
	clusters, err := s.statuses(r.Context())
	body := statusBody{At: now(), Version: s.Version, Recording: s.Recording, Clusters: clusters, Reload: s.Reload()}
	if failed := s.Dispatcher.StoreErr(); failed != nil {
		body.StoreError = failed.Error()
	}
	return body, err
}

type rulesBody struct {
	At     time.Time         `json:"at"`
	Rules  []engine.RuleView `json:"rules"`
	Reload ReloadStatus      `json:"reload"`
}

// ruleViews sums each rule over clusters. One that matches in any of them is not unmatched.
func ruleViews(ctx context.Context, clusters []*cluster) ([]engine.RuleView, error) {
	all := []engine.RuleView{}
	for _, c := range clusters {
		views, err := c.rules.get(ctx)
		if err != nil {
			return nil, err
		}
		for _, view := range views {
			i := slices.IndexFunc(all, func(other engine.RuleView) bool { return other.Name == view.Name })
			if i < 0 {
				all = append(all, view)
				continue
			}
			sum := &all[i]
			sum.Subjects, sum.Pending, sum.Firing = sum.Subjects+view.Subjects, sum.Pending+view.Pending, sum.Firing+view.Firing
			if sum.Health == "unmatched" || view.Health == "unknown" {
				sum.Health = view.Health
			}
		}
	}
	return all, nil
}

func (s *Server) rules(r *http.Request) (any, error) {
	clusters, err := s.chosen(r)
	if err != nil {
		return nil, err
	}
	views, err := ruleViews(r.Context(), clusters)
	return rulesBody{now(), views, s.Reload()}, err
}

type receiverBody struct {
	Name string `json:"name"`
	notifiers.OutboxStats
}

type receiversBody struct {
	At         time.Time           `json:"at"`
	Receivers  []receiverBody      `json:"receivers"`
	Deliveries []dispatch.Delivery `json:"deliveries"`
}

func (s *Server) receivers(*http.Request) (any, error) {
	body, stats := receiversBody{now(), []receiverBody{}, s.Dispatcher.Deliveries()}, s.Dispatcher.Receivers()
	for _, name := range slices.Sorted(maps.Keys(stats)) {
		body.Receivers = append(body.Receivers, receiverBody{name, stats[name]})
	}
	return body, nil
}
