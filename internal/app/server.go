package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"

	"lagwatch/internal/api/query"
	"lagwatch/internal/api/web"
	"lagwatch/internal/app/option"
	"lagwatch/internal/config"
)

// ServerOptions say how to serve HTTP. The config has a key for each but ProbeListen and Profiles.
type ServerOptions struct {
	Listen             string
	ProbeListen        string
	ExternalURL        config.BaseURL
	Token              option.Secret
	WebConfigFile      string
	PartitionMetrics   bool
	ExporterMetrics    bool
	LagExporterMetrics bool
	Profiles           bool
}

// An httpServer has its address from the start, so that a port in use is reported before any state is touched.
// It answers requests only once serve is called.
type httpServer struct {
	listener      net.Listener
	probes        net.Listener // nil unless the health checks have an address of their own too
	config        web.Config
	webConfigFile string
	ownURL        string // at which it listens, whatever the external URL is

	// These are set only if it has made its own token.
	signInLink, temporaryDir string
}

func (o ServerOptions) listen(ctx context.Context, file *config.File) (*httpServer, error) {
	addr := cmp.Or(o.Listen, file.Listen, web.DefaultListen)
	if !config.IsHostPort(addr) {
		return nil, option.Errorf("--listen must be HOST:PORT, such as 127.0.0.1:9740, or :9740 for every interface")
	}
	token, err := o.Token.Or(file.APIToken, file.APITokenFile).Read()
	if err != nil {
		return nil, err
	}
	webConfigFile := cmp.Or(o.WebConfigFile, file.WebConfigFile)
	if err := checkWebFiles(webConfigFile); err != nil {
		return nil, err
	}
	if err := toolkit.Validate(webConfigFile); err != nil {
		return nil, fmt.Errorf("the web config file: %s; write it as Prometheus's is, with tls_server_config or basic_auth_users",
			withoutQuotations(err.Error()))
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	probes, err := o.listenForProbes(ctx)
	if err != nil {
		_ = listener.Close() // nothing has been served
		return nil, err
	}

	bound := listener.Addr().(*net.TCPAddr)
	ownURL := guessURL(bound, webConfigFile)
	return &httpServer{
		listener:      listener,
		probes:        probes,
		webConfigFile: webConfigFile,
		ownURL:        ownURL,
		config: web.Config{
			Version:            Version(),
			ExternalURL:        cmp.Or(string(o.ExternalURL), string(file.ExternalURL), ownURL),
			Token:              strings.TrimSpace(token),
			Loopback:           bound.IP.IsLoopback(),
			OtherURLs:          []string{"http://" + addr},
			ChecksPasswords:    func() bool { return len(readWebConfig(webConfigFile).Users) > 0 },
			PartitionMetrics:   o.PartitionMetrics || file.Metrics.Partitions,
			ExporterMetrics:    o.ExporterMetrics || file.Metrics.KafkaExporter,
			LagExporterMetrics: o.LagExporterMetrics || file.Metrics.KafkaLagExporter,
			Profiles:           o.Profiles,
		},
	}, nil
}

// close gives up the server's addresses. Its errors would only say that stopping the server has done so already.
func (s *httpServer) close() {
	_ = s.listener.Close()
	_ = os.RemoveAll(s.temporaryDir)
	if s.probes != nil {
		_ = s.probes.Close()
	}
}

// guessURL returns the likeliest URL of a server. For one that listens on every interface it uses the host's name.
func guessURL(addr *net.TCPAddr, webConfigFile string) string {
	host := addr.IP.String()
	if name, err := os.Hostname(); err == nil && addr.IP.IsUnspecified() {
		host = name
	}
	scheme := "http://"
	if readWebConfig(webConfigFile).TLS != nil {
		scheme = "https://"
	}
	return scheme + net.JoinHostPort(host, strconv.Itoa(addr.Port))
}

// serve answers requests about some clusters until stop is called. If the server fails, that is only logged,
// because pages must go on.
func (s *httpServer) serve(clusters *query.Set, log *slog.Logger) (stop func()) {
	s.config.Clusters = clusters
	s.config.Dispatcher = clusters.Dispatcher
	server := &http.Server{
		Handler:        headroom.forQuestions(web.NewServer(s.config)),
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   time.Minute,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 128 << 10,
		ConnState:      newConnectionLimit().note,
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	guardToolkit(server, s.webConfigFile, log)
	stopProbes := serveProbes(s.probes, server.Handler, log) // first, because the toolkit puts that handler behind the password
	go func() {
		warningsOnly := slog.New(slog.NewTextHandler(toolkitLog{log}, &slog.HandlerOptions{Level: slog.LevelWarn}))
		err := toolkit.Serve(s.listener, server, &toolkit.FlagConfig{WebConfigFile: &s.webConfigFile}, warningsOnly)
		if !errors.Is(err, http.ErrServerClosed) {
			log.Error("the HTTP server has stopped", "error", withoutQuotations(err.Error()))
		}
	}()
	return func() {
		stopProbes()
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(ctx) // a client that is slower than this is cut off when the process ends
	}
}

// quotation matches the ways in which the toolkit's errors quote the web config, which holds passwords.
var quotation = regexp.MustCompile("`[^`]*`|'[^']*'|field .* not found|open .*:")

func withoutQuotations(text string) string { return quotation.ReplaceAllString(text, "…") }

// A toolkitLog passes the toolkit's lines on to lagwatch's log.
type toolkitLog struct{ log *slog.Logger }

func (t toolkitLog) Write(line []byte) (int, error) {
	t.log.Warn("the HTTP server has a problem", "detail", withoutQuotations(strings.TrimSpace(string(line))))
	return len(line), nil
}
