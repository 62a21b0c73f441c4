// Package web serves the dashboard, the API, the health checks and the metrics.
package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/replica"
	"lagwatch/offsets"
)

// A Loop lets another goroutine read its engine.
type Loop interface {
	Query(ctx context.Context, read func(*engine.Engine)) error
}

// Config is what the server shows.
type Config struct {
	Version     string
	Clusters    int // how many are to be watched
	Dispatcher  *dispatch.Dispatcher
	Reload      func() ReloadStatus
	Token       string // that a request needs to change anything; may be empty
	Loopback    bool   // the server listens there alone, so without a token it needs none
	ExternalURL string
	Recording   bool // it shows the demo

	PartitionMetrics, ExporterMetrics bool
	Profiles                          bool

	ReplicaID string // empty where there are no replicas
	Peers     *replica.Client
}

// A Server gives all the routes.
type Server struct {
	Config
	handler http.Handler

	mu       sync.Mutex
	clusters []*cluster // by name; never changed in place
}

type cluster struct {
	name      string
	loop      Loop
	source    func() offsets.Stats
	groups    snapshot[GroupsBody]
	summaries snapshot[[]engine.Summary]
	alerts    snapshot[[]engine.Alert]
	rules     snapshot[[]engine.RuleView]
	positions snapshot[[]engine.PositionView]
	turn      turn
	replica   atomic.Pointer[func() replica.View]
}

// NewServer gives one that watches no cluster yet.
func NewServer(config Config) *Server {
	s := &Server{Config: config}
	mux := http.NewServeMux()
	dashboard(mux)
	if s.Profiles {
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	}
	mux.HandleFunc("GET /runbook", runbook)
	mux.HandleFunc("GET /healthz", s.health)
	mux.HandleFunc("GET /readyz", s.readiness)
	mux.Handle("GET /metrics", s.metrics())
	for path, methods := range s.routes() {
		mux.Handle(path, s.api(methods))
	}
	mux.HandleFunc("/api/", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusNotFound, ErrorBody{"no such route; docs/openapi.yaml lists them"})
	})
	s.handler = underPrefix(s.ExternalURL, mux)
	return s
}

// An answer gives a route's body.
type answer func(*http.Request) (any, error)

func (s *Server) routes() map[string]map[string]answer {
	return map[string]map[string]answer{
		"/api/v1/groups":             {http.MethodGet: s.groups},
		"/api/v1/groups/{group...}":  {http.MethodGet: s.anywhere(s.group)},
		"/api/v1/explain/{group...}": {http.MethodGet: s.anywhere(s.explain)},
		"/api/v1/history/{group...}": {http.MethodGet: s.anywhere(s.history)},
		"/api/v1/overview":           {http.MethodGet: s.overview},
		"/api/v1/try":                {http.MethodGet: s.try},
		"/api/v1/alerts":             {http.MethodGet: s.alerts},
		"/api/v1/rules":              {http.MethodGet: s.rules},
		"/api/v1/receivers":          {http.MethodGet: s.receivers},
		"/api/v1/status":             {http.MethodGet: s.status},
		"/api/v1/replicas":           {http.MethodGet: s.replicas},
		"/api/v1/silences":           {http.MethodGet: s.silences, http.MethodPost: s.addSilence},
		"/api/v1/silences/{id}":      {http.MethodDelete: s.expireSilence},
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("Cache-Control", "no-cache")
	if s.ReplicaID != "" {
		w.Header().Set(replica.IDHeader, s.ReplicaID)
	}
	s.handler.ServeHTTP(w, r)
}

// Watch shows a cluster until the function that it returns is called.
func (s *Server) Watch(name string, loop Loop, source func() offsets.Stats) (stop func()) {
	c := &cluster{name: name, loop: loop, source: source}
	c.groups.loop = loop
	c.groups.read = Groups
	c.summaries.loop = loop
	c.summaries.read = summaries
	c.alerts.loop, c.alerts.read = loop, (*engine.Engine).Alerts
	c.rules.loop, c.rules.read = loop, (*engine.Engine).Rules
	c.positions.loop, c.positions.read = loop, (*engine.Engine).Positions
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clusters = slices.SortedFunc(slices.Values(append(slices.Clone(s.clusters), c)), func(a, b *cluster) int { return strings.Compare(a.name, b.name) })
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.clusters = slices.DeleteFunc(slices.Clone(s.clusters), func(other *cluster) bool { return other == c })
	}
}

func (s *Server) watched() []*cluster {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clusters
}

// chosen gives the cluster that a request names, or else all.
func (s *Server) chosen(r *http.Request) ([]*cluster, error) {
	name, all := r.URL.Query().Get("cluster"), s.watched()
	if name == "" {
		return all, nil
	}
	if i := slices.IndexFunc(all, func(c *cluster) bool { return c.name == name }); i >= 0 {
		return all[i : i+1], nil
	}
	return nil, failure{http.StatusNotFound, fmt.Sprintf("no cluster %.200q; this lagwatch watches %s", name, names(all))}
}

func names(clusters []*cluster) string {
	var names []string
	for _, c := range clusters {
		names = append(names, c.name)
	}
	return strings.Join(names, ", ")
}

// A failure is an answer other than 200.
type failure struct {
	status int
	text   string
}

func (f failure) Error() string { return f.text }

func (s *Server) api(methods map[string]answer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		method := r.Method
		if method == http.MethodHead {
			method = http.MethodGet
		}
		answer := methods[method]
		if answer == nil {
			allowed := strings.Join(slices.Sorted(maps.Keys(methods)), ", ")
			w.Header().Set("Allow", allowed)
			reply(w, http.StatusMethodNotAllowed, ErrorBody{"this route only answers " + allowed})
			return
		}
		var body any
		err := s.authorise(r)
		if err == nil {
			body, err = answer(r)
		}
		if failed := (failure{status: http.StatusServiceUnavailable}); err != nil {
			errors.As(err, &failed)
			reply(w, failed.status, ErrorBody{err.Error()})
		} else {
			reply(w, http.StatusOK, body)
		}
	}
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = http.NewResponseController(w).Flush() // another replica tells a long answer from none by its header
	_ = json.NewEncoder(w).Encode(body)       // it fails only if the client has gone
}

func now() time.Time { return time.Now().UTC() }
