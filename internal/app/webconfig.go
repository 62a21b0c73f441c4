package app

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"lagwatch/internal/text/input"
)

// A webConfig is the part of the toolkit's file that lagwatch itself needs to know.
type webConfig struct {
	TLS *struct {
		Cert     string `yaml:"cert_file"`
		Key      string `yaml:"key_file"`
		ClientCA string `yaml:"client_ca_file"`
	} `yaml:"tls_server_config"`
	Users map[string]string `yaml:"basic_auth_users"`
}

// readWebConfig gives the zero value if there is no good file. The toolkit reads the file anew for each request too.
func readWebConfig(path string) (file webConfig) {
	if path == "" || input.CheckPlain(path) != nil {
		return webConfig{}
	}
	data, err := input.Read(path)
	if err != nil || yaml.Unmarshal(data, &file) != nil {
		return webConfig{}
	}
	return file
}

// checkWebFiles looks at the web config and at the files that it names, which the toolkit would read without any limit.
func checkWebFiles(path string) error {
	if err := input.CheckPlain(path); err != nil {
		return fmt.Errorf("the web config file: %w", err)
	}
	named := readWebConfig(path).TLS
	if named == nil {
		return nil
	}
	for _, file := range []string{named.Cert, named.Key, named.ClientCA} {
		if file != "" && !filepath.IsAbs(file) {
			file = filepath.Join(filepath.Dir(path), file)
		}
		if err := input.CheckPlain(file); err != nil {
			return fmt.Errorf("the web config file's tls_server_config: %w", err)
		}
	}
	return nil
}

// guardToolkit repeats that check before each handshake and each request, for which the toolkit reads the files anew.
func guardToolkit(server *http.Server, path string, log *slog.Logger) {
	if path == "" {
		return
	}
	isRefused := func() bool {
		err := checkWebFiles(path)
		if err != nil {
			log.Warn("the HTTP server has a problem", "detail", err)
		}
		return err != nil
	}
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		if _, isTLS := conn.(*tls.Conn); isTLS && isRefused() {
			_ = conn.Close() // nothing has been sent
		}
		return ctx
	}
	server.BaseContext = func(net.Listener) context.Context { // this is called once, after the toolkit has put its handler in front
		toolkits := server.Handler
		server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if isRefused() {
				http.Error(w, "lagwatch cannot read its web config; see its log", http.StatusInternalServerError)
				return
			}
			toolkits.ServeHTTP(w, r)
		})
		return context.Background()
	}
}
