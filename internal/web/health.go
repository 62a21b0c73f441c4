package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/replica"
	"lagwatch/internal/yamldoc"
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
	s.Blind = s.stats.Blind
	s.Loaded = s.stats.Loaded
	s.Groups = s.stats.Groups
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
	Replicas   []replicaStatus `json:"replicas"` // this one first
}

type replicaStatus struct {
	replica.Peer
	Groups int    `json:"groups"`
	Shards int    `json:"shards"`
	Error  string `json:"error"` // why it cannot be asked
}

func (s *Server) status(r *http.Request) (any, error) {
	clusters, err := s.statuses(r.Context())
	body := statusBody{At: now(), Version: s.Version, Recording: s.Recording, Clusters: clusters, Reload: s.Reload(), Replicas: []replicaStatus{}}
	if failed := s.Dispatcher.StoreErr(); failed != nil {
		body.StoreError = failed.Error()
	}
	if views := s.views(); len(views) > 0 {
		body.Replicas = append(body.Replicas, summarise(views[0].Self, clusters, nil))
	}
	for _, other := range gather[statusBody](r.Context(), s, r.URL.Path, r.URL.Query()) {
		body.Replicas = append(body.Replicas, summarise(other.Peer, other.Body.Clusters, other.Err))
		body.StoreError = cmp.Or(body.StoreError, other.Body.StoreError)
		if other.Found && body.Reload.OK && !other.Body.Reload.OK {
			body.Reload = other.Body.Reload
		}
		for _, part := range other.Body.Clusters {
			if i := slices.IndexFunc(clusters, func(c clusterStatus) bool { return c.Cluster == part.Cluster }); i >= 0 {
				clusters[i].add(part)
			}
		}
	}
	return body, err
}

func summarise(peer replica.Peer, clusters []clusterStatus, err error) replicaStatus {
	status := replicaStatus{Peer: peer}
	for _, c := range clusters {
		status.Groups, status.Shards = status.Groups+c.Groups, status.Shards+c.shards()
	}
	if err != nil {
		status.Error = err.Error()
	}
	return status
}

func (c *clusterStatus) shards() (all int) {
	for _, n := range c.Shards {
		all += n
	}
	return all
}

func (c *clusterStatus) add(other clusterStatus) {
	own, others := float64(c.shards()), float64(other.shards())
	c.Loaded = (c.Loaded*own + other.Loaded*others) / max(1, own+others)
	c.Ready = c.Ready && other.Ready
	c.Blind = c.Blind || other.Blind
	c.Groups = c.Groups + other.Groups
	for state, n := range other.Shards {
		c.Shards[state] += n
	}
}
