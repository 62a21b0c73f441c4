package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"lagwatch/internal/app/option"
	"lagwatch/internal/config"
)

// listenForProbes returns nil if the health checks have no address of their own.
func (o ServerOptions) listenForProbes(ctx context.Context) (net.Listener, error) {
	if o.ProbeListen == "" {
		return nil, nil
	}
	if !config.IsHostPort(o.ProbeListen) {
		return nil, option.Errorf("--probe-listen must be HOST:PORT, such as :9741")
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.ProbeListen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --probe-listen", err)
	}
	return listener, nil
}

// serveProbes passes the two health checks, and nothing else, on to the site until stop is called. It ignores the
// web config, because a kubelet has no client certificate, and could take a password only from the pod's open spec.
func serveProbes(listener net.Listener, site http.Handler, log *slog.Logger) (stop func()) {
	if listener == nil {
		return func() {}
	}
	mux := http.NewServeMux()
	check := func(w http.ResponseWriter, r *http.Request) {
		r.Host = "" // a probe may use any name, even if the site is on loopback
		site.ServeHTTP(w, r)
	}
	mux.HandleFunc("GET /healthz", check)
	mux.HandleFunc("GET /readyz", check)
	server := &http.Server{
		Handler:        mux,
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   time.Minute,
		MaxHeaderBytes: 8 << 10,
		ConnState:      newConnectionLimit().note,
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the server of probes has stopped", "error", err)
		}
	}()
	return func() { _ = server.Close() } // a probe that is cut off fails, which is right for a process that stops
}
