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

	"github.com/spf13/cobra"

	"lagwatch/internal/config"
	"lagwatch/internal/web"
)

const defaultListen = "127.0.0.1:9740"

// serverFlags say how to serve HTTP.
type serverFlags struct {
	addr        string
	externalURL config.BaseURL
	token       secretFlags
}

func (s *serverFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.addr, "listen", "", "serve HTTP on this `ADDR` (default "+defaultListen+")")
	externalURLFlag(cmd, &s.externalURL)
	s.token.register(cmd, "api-token", "the `TOKEN` that a request needs to change anything")
}

func (s *serverFlags) listen(ctx context.Context, file *config.File) (net.Listener, web.Config, error) {
	addr, token, tokenFile := cmp.Or(s.addr, file.Listen, defaultListen), file.APIToken, file.APITokenFile
	if !config.IsHostPort(addr) {
		return nil, web.Config{}, wrongCallf("--listen must be HOST:PORT, such as 127.0.0.1:9740, or :9740 for every interface")
	}
	s.token.override(&token, &tokenFile)
	token, err := config.Secret(token, tokenFile)
	if err != nil {
		return nil, web.Config{}, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, web.Config{}, fmt.Errorf("%w; choose another address with --listen", err)
	}
	bound := listener.Addr().(*net.TCPAddr)
	return listener, web.Config{
		Version: version(), Token: strings.TrimSpace(token), Loopback: bound.IP.IsLoopback(),
		ExternalURL: cmp.Or(string(s.externalURL), string(file.ExternalURL), ownURL(bound)),
	}, nil
}

// ownURL is the best guess at the server's address, where none was given.
func ownURL(addr *net.TCPAddr) string {
	host := addr.IP.String()
	if name, err := os.Hostname(); err == nil && addr.IP.IsUnspecified() {
		host = name
	}
	return "http://" + net.JoinHostPort(host, strconv.Itoa(addr.Port))
}

// serve answers requests until stop is called. A server that fails does not stop pages.
func serve(listener net.Listener, handler http.Handler, log *slog.Logger) (stop func()) {
	server := &http.Server{
		Handler: handler, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 128 << 10, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the HTTP server has stopped", "error", err)
		}
	}()
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(ctx) // a slow client is cut off as the process ends
	}
}
