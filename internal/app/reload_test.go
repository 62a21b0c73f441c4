package app

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/internal/api/query"
	"lagwatch/internal/config/reload"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/storage/store"
)

// newTestReloader has loaded the config lagwatch.yaml in a folder. It logs to a buffer.
func newTestReloader(t *testing.T, dir string) (*reloader, *bytes.Buffer) {
	logged := &bytes.Buffer{}
	options := Options{Rules: RuleOptions{ConfigFile: filepath.Join(dir, "lagwatch.yaml")}, Log: slog.New(slog.NewTextHandler(logged, nil))}
	d, err := dispatch.New(store.New(nil, options.Log), nil, "", options.Log)
	must(t, err)
	t.Cleanup(func() { must(t, d.Close()) })
	r := newReloader(options, query.NewSet(query.Config{Dispatcher: d}), "")
	file, err := ReadConfig(options.Rules.ConfigFile)
	must(t, err)
	must(t, r.loadFirst(file))
	return r, logged
}

func TestAFileThatIsBeingWrittenRemovesNothing(t *testing.T) {
	const (
		rules  = "rules:\n- {alert: A, expr: lag > 0}\n- {alert: B, expr: lag > 0}\n"
		config = "receivers: [{name: a, webhook: {url: 'http://127.0.0.1:9'}}]\nrules: [rules]\noverrides: [{ignore_lag: 1}]\n"
	)
	for name, test := range map[string]struct {
		file, text string
		isMeant    bool // if it lasts
	}{
		"an empty rule file":   {"rules/a.yaml", "", false},
		"half a rule file":     {"rules/a.yaml", rules[:35], true},
		"a rule file's header": {"rules/a.yaml", "# generated\n", true},
		"no rule file":         {"rules/a.yaml", "gone", true},
		"an empty config":      {"lagwatch.yaml", "", false},
		"half a config":        {"lagwatch.yaml", strings.TrimSuffix(config, "overrides: [{ignore_lag: 1}]\n"), true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			synctest.Test(t, func(t *testing.T) {
				must(t, os.Mkdir(filepath.Join(dir, "rules"), 0o700))
				writeAll := func() {
					writeFile(t, filepath.Join(dir, "rules/a.yaml"), rules)
					writeFile(t, filepath.Join(dir, "lagwatch.yaml"), config)
				}
				spoil := func() {
					path := writeFile(t, filepath.Join(dir, test.file), test.text)
					if test.text == "gone" {
						must(t, os.Remove(path))
					}
				}
				writeAll()
				r, _ := newTestReloader(t, dir)
				inForce := func() int { return len(r.settings.Rules) + len(r.settings.Config.Overrides) }
				all := inForce()
				changes := reload.NewChanges(r.firstStamp, r.files())
				pass := func(d time.Duration) {
					for end := time.Now().Add(d); time.Now().Before(end); {
						time.Sleep(min(time.Until(end), changes.Check(false)))
					}
				}

				spoil()
				pass(4 * time.Second)
				if inForce() != all {
					t.Errorf("after four seconds, %d of %d are in force: %+v", inForce(), all, r.clusters.ReloadStatus())
				}
				writeAll()
				pass(time.Minute)
				spoil()
				pass(time.Minute)
				if isRemoved := inForce() < all; isRemoved != test.isMeant || r.clusters.ReloadStatus().OK != test.isMeant {
					t.Errorf("after a minute, %d of %d are in force: %+v", inForce(), all, r.clusters.ReloadStatus())
				}
			})
		})
	}
}

// everySecret has each key that can hold a secret. SECRET stands for one.
const everySecret = `clusters:
  - name: a
    brokers: ["127.0.0.1:9"]
    source: auto
    sasl:
      mechanism: plain
      password: SECRET
      username: u
  - name: b
    brokers: ["127.0.0.1:9"]
    sasl: {mechanism: oauthbearer, token_url: "https://127.0.0.1:9/SECRET", client_id: c, client_secret: SECRET}
receivers:
  - name: hook
    webhook:
      url: https://u:SECRET@127.0.0.1:9/SECRET?k=SECRET
      signature: standard
      signing_secret: whsec_SECRET00000000
      bearer_token: SECRET
      per_minute: 5
      headers:
        Cookie: SECRET
      body:
        service: SECRET
        text: "{{ .Text }} SECRET"
  - name: basic
    webhook: {url: "http://127.0.0.1:9", basic_auth: {username: u, password: SECRET}}
  - name: chat
    slack:
      webhook_url: https://127.0.0.1:9/services/SECRET
  - name: bot
    slack:
      channel: c
      token: xoxb-SECRET
  - name: pager
    pagerduty:
      routing_key: SECRET00000000
  - {name: am, alertmanager: {url: "http://u:SECRET@127.0.0.1:9"}}
  - {name: mail, email: {to: [a@example.com], from: l@example.com, smtp: "127.0.0.1:9", username: u, password: SECRET}}
routes:
  - receivers: [chat]
    repeat_interval: 1h
heartbeat:
  interval: 1m
  url: https://127.0.0.1:9/SECRET
api_token: SECRET
replica: {basic_auth: {username: u, password: SECRET}}
`

// slips gives the ways in which one line of a config can go wrong.
func slips(line string) []string {
	secretKey := regexp.MustCompile(`(password|secret|token|url|routing_key|headers):`)
	all := []string{
		"", " " + line, "  " + line, "    " + line, "\t" + line, strings.TrimPrefix(line, "  "), line + "\n" + line,
		secretKey.ReplaceAllString(line, "${1}_file:"), secretKey.ReplaceAllString(line, "${1}x:"),
		secretKey.ReplaceAllString(line, "$1"), secretKey.ReplaceAllString(line, "$1="),
		"    " + secretKey.ReplaceAllString(line, "$1"),
		strings.ReplaceAll(line, ": ", ":"), strings.ReplaceAll(line, "}", ""), strings.ReplaceAll(line, "}}", "}"),
	}
	for _, around := range []string{"*%s", "&%s", "!%s", "{%s}", "[%s]", "\"%s", "a,%s", "a: %s", "%s: a", "@%s", "%%%s", "| %s"} {
		all = append(all, strings.ReplaceAll(line, "SECRET", fmt.Sprintf(around, "SECRET")))
	}
	return all
}

// TestNoSlipInAConfigShowsASecret follows config text to each place where it can be seen: the log, the API and check.
func TestNoSlipInAConfigShowsASecret(t *testing.T) {
	// With these lengths, the routing key has its 32 characters.
	t.Run("a token", func(t *testing.T) { trySlips(t, "Zq7k9XfW2mT4hJ8pL3vB6nR5", true) })
	t.Run("a word", func(t *testing.T) { trySlips(t, "correcthorsebatterystapl", false) })
}

// trySlips also puts a token in place of other values. A word there cannot be told from a misspelling.
func trySlips(t *testing.T, secret string, isToken bool) {
	dir := t.TempDir()
	path := writeFile(t, filepath.Join(dir, "lagwatch.yaml"), strings.ReplaceAll(everySecret, "SECRET", secret))
	r, logged := newTestReloader(t, dir)

	lines := strings.Split(everySecret, "\n")
	var texts []string
	for i, line := range lines {
		for _, slip := range slices.Compact(slices.Sorted(slices.Values(slips(line)))) {
			texts = append(texts, strings.Join(slices.Concat(lines[:i], []string{slip}, lines[i+1:]), "\n"))
		}
	}
	values := []string{"https://127.0.0.1:9/SECRET"}
	if isToken {
		values = append(values, "SECRET")
		texts = append(texts, "SECRET", strings.ReplaceAll(everySecret, "}} SECRET", "}} {{SECRET}}"))
	}
	for _, misplaced := range values {
		for _, key := range []string{"source: auto", "mechanism: plain", "signature: standard", "receivers: [chat]", "repeat_interval: 1h"} {
			name, _, _ := strings.Cut(key, ":")
			texts = append(texts, strings.Replace(everySecret, key, name+": "+misplaced, 1))
		}
	}
	texts = append(texts, everySecret+"rules: ['https://127.0.0.1:9/SECRET']", everySecret+"rules: [lagwatch.yaml]", "token: SECRET")

	for _, text := range texts {
		writeFile(t, path, strings.ReplaceAll(text, "SECRET", secret))
		logged.Reset()
		r.reload()
		shown := logged.String()
		for _, p := range slices.Concat(r.clusters.ReloadStatus().Problems, Check("", []string{dir}).Problems) {
			shown += fmt.Sprintln(p, p.Source)
		}
		for line := range strings.Lines(shown) {
			if strings.Contains(line, secret[:8]) {
				t.Errorf("%.300s", line)
			}
		}
	}
	t.Log(len(texts), "configs")
}

func TestAWebConfigsErrorShowsNoPassword(t *testing.T) {
	for _, text := range []string{"basic_auth_users: 5ECRET", "basic_auth_users: {a: *5ECRET}", "basic_auth_users:\n5ECRET: a", "basic_auth_users: {a: 5ECRET}"} {
		options := ServerOptions{WebConfigFile: writeFile(t, filepath.Join(t.TempDir(), "web.yml"), text)}
		file, _ := ReadConfig("")
		if _, err := options.listen(t.Context(), file); err == nil || strings.Contains(err.Error(), "5ECRET") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
