package app

import (
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"lagwatch/internal/api/query"
	"lagwatch/internal/config"
)

var hugeComment = strings.Repeat("#", 1<<20+1)

func TestAWebConfigAndItsFilesHaveALimit(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "huge"), hugeComment)
	for text, want := range map[string]string{
		hugeComment: "web.yml is larger than 1 MiB; ",
		"tls_server_config: {cert_file: huge, key_file: none}": "huge is larger than 1 MiB; ",
		"tls_server_config: {cert: c, key_file: .}":            "is a folder, a pipe or a device; ",
		"tls_server_config: {client_ca_file: huge}":            "huge is larger than 1 MiB; ",
	} {
		options := ServerOptions{Listen: "127.0.0.1:0", WebConfigFile: writeFile(t, filepath.Join(dir, "web.yml"), text)}
		if _, err := options.listen(t.Context(), &config.File{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s gives %v", text, err)
		}
	}
}

func TestAWebConfigThatGrowsPastItsLimitIsNotRead(t *testing.T) {
	path := writeFile(t, filepath.Join(t.TempDir(), "web.yml"), "")
	server, err := ServerOptions{Listen: "127.0.0.1:0", WebConfigFile: path}.listen(t.Context(), &config.File{})
	must(t, err)
	defer server.serve(query.NewSet(query.Config{}), slog.New(slog.DiscardHandler))()
	for _, text := range []string{"", hugeComment, ""} {
		writeFile(t, path, text)
		resp, err := http.Get(server.ownURL + "/runbook")
		must(t, err)
		_ = resp.Body.Close()
		if (resp.StatusCode == http.StatusOK) != (text == "") {
			t.Errorf("a file of %d bytes gives %s", len(text), resp.Status)
		}
	}
}
