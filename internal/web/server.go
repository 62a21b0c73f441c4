// Package web serves the API, the health checks and the metrics.
package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"lagwatch/engine"
	"lagwatch/notifiers"
	"lagwatch/offsets"
)

// A Loop lets another goroutine read its engine.
type Loop interface {
	Query(ctx context.Context, read func(*engine.Engine)) error
}

// Config is what the server shows.
type Config struct {
	Cluster  string
	Version  string
	Loop     Loop
	Source   func() offsets.Stats
	Outboxes map[string]*notifiers.Outbox // by receiver
}

type server struct {
	Config
	groups snapshot[GroupsBody]
	alerts snapshot[alertsBody]
}

// NewHandler gives all the routes.
func NewHandler(config Config) http.Handler {
	s := &server{Config: config}
	s.groups.loop, s.groups.read = config.Loop, Groups
	s.alerts.loop, s.alerts.read = config.Loop, alerts

	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", index)
	mux.HandleFunc("GET /runbook", runbook)
	mux.HandleFunc("GET /healthz", s.health)
	mux.HandleFunc("GET /readyz", s.readiness)
	mux.Handle("GET /metrics", s.metrics())
	mux.Handle("/api/v1/groups", s.api(func(r *http.Request) (any, error) { return s.groups.get(r.Context()) }))
	mux.Handle("/api/v1/groups/{group...}", s.api(s.group))
	mux.Handle("/api/v1/alerts", s.api(func(r *http.Request) (any, error) { return s.alerts.get(r.Context()) }))
	mux.Handle("/api/", s.api(func(*http.Request) (any, error) {
		return nil, notFound("no such route; there are /api/v1/groups, /api/v1/groups/{group} and /api/v1/alerts")
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, r)
	})
}

func index(w http.ResponseWriter, _ *http.Request) {
	fmt.Fprintln(w, strings.Join([]string{"lagwatch", "", "/api/v1/groups", "/api/v1/groups/{group}", "/api/v1/alerts", "/runbook", "/metrics", "/healthz", "/readyz"}, "\n"))
}

// health goes through the loop, so that a stuck one is not called healthy.
func (s *server) health(w http.ResponseWriter, r *http.Request) {
	if err := s.Loop.Query(r.Context(), func(*engine.Engine) {}); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (s *server) readiness(w http.ResponseWriter, r *http.Request) {
	var ready bool
	var shards map[offsets.ShardState]int
	switch err := s.Loop.Query(r.Context(), func(e *engine.Engine) { ready, shards = e.Ready(), e.Stats().Shards }); {
	case err != nil:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	case !ready:
		http.Error(w, fmt.Sprintf("partitions of __consumer_offsets: %d live, %d loading, %d unreadable",
			shards[offsets.Live], shards[offsets.Loading], shards[offsets.Blind]), http.StatusServiceUnavailable)
	default:
		fmt.Fprintln(w, "ready")
	}
}

type notFound string

func (n notFound) Error() string { return string(n) }

func (s *server) group(r *http.Request) (any, error) {
	name := r.PathValue("group")
	var body GroupBody
	var found bool
	if err := s.Loop.Query(r.Context(), func(e *engine.Engine) { body, found = Group(e, name) }); err != nil {
		return nil, err
	}
	if !found {
		return nil, notFound(NoSuchGroup(s.Cluster, name))
	}
	return body, nil
}

// NoSuchGroup says that a group is not known, and what to try.
func NoSuchGroup(cluster, group string) string {
	return fmt.Sprintf("cluster %s has no group %.200q; list the groups to see their names", cluster, group)
}

func (s *server) api(answer func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			reply(w, http.StatusMethodNotAllowed, ErrorBody{"this route only answers GET"})
			return
		}
		if cluster := r.URL.Query().Get("cluster"); cluster != "" && cluster != s.Cluster {
			reply(w, http.StatusNotFound, ErrorBody{fmt.Sprintf("no cluster %.200q; this lagwatch watches %s", cluster, s.Cluster)})
			return
		}
		switch body, err := answer(r); {
		case err == nil:
			reply(w, http.StatusOK, body)
		case errors.As(err, new(notFound)):
			reply(w, http.StatusNotFound, ErrorBody{err.Error()})
		default:
			reply(w, http.StatusServiceUnavailable, ErrorBody{err.Error()})
		}
	}
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the client has gone
}
