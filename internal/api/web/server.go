// Package web serves the dashboard, the API, the health checks and the metrics.
//
// It knows only HTTP. The answers come from the query package, and nothing else in lagwatch asks it anything.
package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/pprof"
	"runtime"

	"lagwatch/internal/api/query"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/replica"
)

// DefaultListen is where lagwatch serves HTTP unless it is told otherwise.
const DefaultListen = "127.0.0.1:9740"

// heapSampleBytes is Go's usual distance between the samples of a heap profile.
const heapSampleBytes = 512 << 10

// Config says what the server shows, and who may change anything.
type Config struct {
	Clusters    *query.Set
	Dispatcher  *dispatch.Dispatcher
	Version     string
	ExternalURL string
	ReplicaID   string // empty if there are no replicas
	Demo        bool   // the clusters are played from a recording

	Token     string // a request needs it to change anything, unless it is a named user's
	TokenFile string // that holds the token, if lagwatch has made that itself

	Loopback  bool     // the server listens only on loopback, so it answers only to its own names
	OtherURLs []string // at which it is reached, besides the external one
	// ChecksPasswords reports whether a request's basic auth has been checked before it gets here. It may be nil.
	ChecksPasswords func() bool

	PartitionMetrics   bool
	ExporterMetrics    bool
	LagExporterMetrics bool
	Profiles           bool
}

// A Server handles every route.
type Server struct {
	Config
	handler http.Handler
}

// NewServer makes a server. It does not listen.
func NewServer(config Config) *Server {
	s := &Server{Config: config}
	mux := http.NewServeMux()
	handleDashboard(mux)
	s.handleAPI(mux)
	mux.HandleFunc("GET /runbook", runbook)
	mux.Handle("GET /healthz", probe(s.Clusters.CheckAlive, "ok"))
	mux.Handle("GET /readyz", probe(s.Clusters.CheckReady, "ready"))
	mux.Handle("GET /metrics", s.metrics())
	if s.Profiles {
		runtime.MemProfileRate = cmp.Or(runtime.MemProfileRate, heapSampleBytes)
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	}
	s.handler = underPrefix(s.ExternalURL, mux)
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("Cache-Control", "no-cache")
	if s.ReplicaID != "" {
		w.Header().Set(replica.IDHeader, s.ReplicaID)
	}
	if !s.servesHost(r.Host) {
		replyError(w, query.Errorf(http.StatusForbidden, "lagwatch does not answer to that name; behind a proxy, give the proxy's address in --external-url"))
		return
	}
	s.handler.ServeHTTP(w, r)
}

// probe answers a health check in plain text.
func probe(check func(context.Context) error, passed string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := check(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, passed)
	}
}
