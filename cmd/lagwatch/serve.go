package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"lagwatch/internal/config"
	"lagwatch/internal/web"
)

const defaultListen = "127.0.0.1:9740"

// serverFlags say how to serve HTTP.
type serverFlags struct {
	addr, webConfig      string
	externalURL          config.BaseURL
	token                secretFlags
	partitions, exporter bool
	pprof                bool
}

func (s *serverFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&s.addr, "listen", "", "serve the dashboard, API and metrics on this `ADDR` (default "+defaultListen+")")
	externalURLFlag(cmd, &s.externalURL)
	s.token.register(cmd, "api-token", "the `TOKEN` that a request needs to change anything")
	f.StringVar(&s.webConfig, "web-config-file", "", "TLS and basic auth for the server, from this `FILE` in Prometheus's form")
	f.BoolVar(&s.partitions, "partition-metrics", false, "add series for each partition to /metrics")
	f.BoolVar(&s.exporter, "kafka-exporter-metrics", false, "add kafka_exporter's series of groups and offsets to /metrics")
	f.BoolVar(&s.pprof, "pprof", false, "serve Go's profiles at /debug/pprof/")
}

// A site is a server that listens, but does not answer yet.
type site struct {
	net.Listener
	web.Config
	webConfig, ownURL string
}

func (s *serverFlags) listen(ctx context.Context, file *config.File) (*site, error) {
	addr, token, tokenFile := cmp.Or(s.addr, file.Listen, defaultListen), file.APIToken, file.APITokenFile
	if !config.IsHostPort(addr) {
		return nil, wrongCallf("--listen must be HOST:PORT, such as 127.0.0.1:9740, or :9740 for every interface")
	}
	s.token.override(&token, &tokenFile)
	token, err := config.Secret(token, tokenFile)
	if err != nil {
		return nil, err
	}
	webConfig := cmp.Or(s.webConfig, file.WebConfigFile)
	if err := toolkit.Validate(webConfig); err != nil {
		return nil, fmt.Errorf("%s: %w; write it as Prometheus's web config is, with tls_server_config or basic_auth_users", webConfig, err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	bound := listener.Addr().(*net.TCPAddr)
	own := ownURL(bound, webConfig)
	return &site{listener, web.Config{
		Version: version(), Token: strings.TrimSpace(token), Loopback: bound.IP.IsLoopback(), Profiles: s.pprof,
		ExternalURL:      cmp.Or(string(s.externalURL), string(file.ExternalURL), own),
		PartitionMetrics: s.partitions || file.Metrics.Partitions, ExporterMetrics: s.exporter || file.Metrics.KafkaExporter,
	}, webConfig, own}, nil
}

// ownURL is the best guess at the server's address, where none was given.
func ownURL(addr *net.TCPAddr, webConfig string) string {
	scheme, host := "http://", addr.IP.String()
	if name, err := os.Hostname(); err == nil && addr.IP.IsUnspecified() {
		host = name
	}
	var keys map[string]any
	if data, err := os.ReadFile(webConfig); err == nil && yaml.Unmarshal(data, &keys) == nil && keys["tls_server_config"] != nil {
		scheme = "https://"
	}
	return scheme + net.JoinHostPort(host, strconv.Itoa(addr.Port))
}

// serve answers requests until stop is called. A server that fails does not stop pages.
func (s *site) serve(handler http.Handler, log *slog.Logger) (stop func()) {
	server := &http.Server{
		Handler: handler, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 128 << 10, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	go func() {
		quiet := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
		if err := toolkit.Serve(s, server, &toolkit.FlagConfig{WebConfigFile: &s.webConfig}, quiet); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the HTTP server has stopped", "error", err)
		}
	}()
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(ctx) // a slow client is cut off as the process ends
	}
}
