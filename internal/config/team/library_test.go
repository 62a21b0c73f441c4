package team

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"lagwatch/internal/config"
	"lagwatch/internal/dispatch"
)

const secret = "https://example.com/5ECRET"

// A company is a folder with a platform's secret, and a folder of teams beside it.
type company struct {
	t   *testing.T
	dir string
}

func newCompany(t *testing.T) company {
	c := company{t, t.TempDir()}
	c.write("platform-url", secret)
	c.write("teams/search/url", secret)
	c.write("teams/search.yaml", fileWith("url"))
	return c
}

func fileWith(urlFile string) string {
	return fmt.Sprintf("groups: [g]\nreceivers:\n  - {name: pager, webhook: {url_file: %q}}\n", urlFile)
}

func (c company) path(name string) string {
	path := filepath.Join(c.dir, name)
	c.must(os.MkdirAll(filepath.Dir(path), 0o700))
	return path
}

func (c company) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c company) write(name, text string) { c.must(os.WriteFile(c.path(name), []byte(text), 0o600)) }

func (c company) link(name, target string) { c.must(os.Symlink(target, c.path(name))) }

func (c company) library() *Library {
	return &Library{Notes: dispatch.ScratchNotes, KeepIn: filepath.Join(c.dir, "state")}
}

// payments loads all teams, checks that search is unharmed, and gives the other.
func (c company) payments(l *Library) Standing {
	c.t.Helper()
	teams, err := l.Load(&config.File{Teams: []string{filepath.Join(c.dir, "teams")}})
	c.must(err)
	if len(teams) != 2 || teams[1].IsBroken() || teams[1].InForce.Opened["search/pager"].Notifier == nil {
		c.t.Fatalf("the teams are %+v", teams)
	}
	if text := fmt.Sprint(teams[0].Problems); strings.Contains(text, "5ECRET") {
		c.t.Errorf("a secret is shown: %s", text)
	}
	return teams[0]
}

func (s Standing) canPage() bool { return s.InForce != nil && len(s.InForce.Opened) > 0 }

func TestATeamReadsOnlyItsOwnFiles(t *testing.T) {
	for name, prepare := range map[string]func(c company) (urlFile string){
		"a path up":        func(company) string { return "../../platform-url" },
		"another's secret": func(company) string { return "../search/url" },
		"an absolute path": func(c company) string { return c.path("platform-url") },
		"a link up": func(c company) string {
			c.link("teams/payments/url", "../../platform-url")
			return "url"
		},
		"a link to another's": func(c company) string {
			c.link("teams/payments/url", "../search/url")
			return "url"
		},
		"a folder that is a link": func(c company) string {
			c.link("teams/payments", "..")
			return "platform-url"
		},
		"a folder that is another's": func(c company) string {
			c.link("teams/payments", "search")
			return "url"
		},
		"a pipe": func(c company) string {
			c.must(syscall.Mkfifo(c.path("teams/payments/url"), 0o600))
			return "url"
		},
	} {
		c := newCompany(t)
		c.write("teams/payments.yaml", fileWith(prepare(c)))
		if s := c.payments(c.library()); s.canPage() || !strings.Contains(fmt.Sprint(s.Problems), "its own folder") {
			t.Errorf("%s: %+v", name, s)
		}
	}

	c := newCompany(t)
	c.link("teams/payments.yaml", "search.yaml")
	if s := c.payments(c.library()); s.InForce != nil {
		t.Errorf("a link to another team's file gives %+v", s)
	}
}

func TestEveryKindOfFileIsConfined(t *testing.T) {
	for _, receiver := range []string{
		"slack: {webhook_url_file: %s}", "slack: {token_file: %s, channel: c}", "slack: {token: t, app_token_file: %s, channel: c}",
		"pagerduty: {routing_key_file: %s}", "alertmanager: {url: 'http://a', bearer_token_file: %s}",
		"webhook: {url: 'http://a', headers_file: {X-Key: %s}}", "webhook: {url: 'http://a', signing_secret_file: %s}",
		"webhook: {url: 'http://a', basic_auth: {username: u, password_file: %s}}", "webhook: {url: 'http://a', tls: {ca_file: %s}}",
		"webhook: {url: 'http://a', tls: {cert_file: %[1]s, key_file: %[1]s}}",
		"email: {to: [a@b.example], from: c@b.example, smtp: 'b.example:587', username: u, password_file: %s}",
		"email: {to: [a@b.example], from: c@b.example, smtp: 'b.example:587', ca_file: %s}",
	} {
		text := "groups: [g]\nreceivers: [{name: r, " + fmt.Sprintf(receiver, "../../platform-url") + "}]"
		if _, err := config.ParseTeam("teams/payments.yaml", []byte(text), &config.File{}); err == nil || !strings.Contains(err.Error(), "its own folder") {
			t.Errorf("%s: %v", receiver, err)
		}
	}
}

func TestFilesAsKubernetesMountsThem(t *testing.T) {
	c := newCompany(t)
	c.write("teams/..2026_01_31/payments.yaml", fileWith("url"))
	c.link("teams/..data", "..2026_01_31")
	c.link("teams/payments.yaml", "..data/payments.yaml")
	c.write("teams/payments/..2026_01_30/url", secret)
	c.link("teams/payments/..data", "..2026_01_30")
	c.link("teams/payments/url", "..data/url")
	if s := c.payments(c.library()); !s.canPage() || s.IsBroken() {
		t.Errorf("%+v", s)
	}
}

func TestABrokenFileKeepsItsLastGoodVersionEvenThroughARestart(t *testing.T) {
	for mistake, want := range map[string]string{
		"":                 "it is empty",
		"groups: [g":       "payments.yaml:",
		fileWith("absent"): "cannot open",
		"groups: [g]\nroutes: [{receivers: [search/pager]}]":                            "no receiver is named",
		"groups: [g]\noverrides: [{labels: {team: search}}]":                            "gives the label team itself",
		"groups: [g]\nrules: [{alert: A, expr: lag > 1, labels: {team: search}}]":       "gives the label team itself",
		"groups: [g]\nrules: [{alert: A, expr: lagg > 1}]":                              `payments.yaml:2:26: rule A`,
		"groups: [g]\nrules: [{alert: A, scope: log, match: {topic: t}, expr: 'true'}]": "list those in topics",
		"groups: [g]\ntopics: ['.*']":                                                   "every topic",
		"groups: [g]\nclusters: [{brokers: [b]}]":                                       "clusters",
	} {
		c := newCompany(t)
		c.write("teams/payments/url", secret)
		c.write("teams/payments.yaml", fileWith("url"))
		running := c.library()
		c.payments(running)

		c.write("teams/payments.yaml", mistake)
		for _, l := range []*Library{running, c.library()} {
			if s := c.payments(l); !s.canPage() || !s.IsBroken() || !strings.Contains(fmt.Sprint(s.Problems), want) {
				t.Errorf("%q: %v", mistake, s.Problems)
			}
		}
	}
}

func TestATeamWhoseSecretIsLateStillOwnsItsGroups(t *testing.T) {
	c := newCompany(t)
	c.write("teams/payments.yaml", fileWith("url"))
	l := c.library()
	s := c.payments(l)
	if !s.IsBroken() || s.canPage() || len(s.InForce.EngineOverrides()) != 1 || !slices.Equal(s.SecretFiles, []string{c.path("teams/payments/url")}) {
		t.Errorf("%+v", s)
	}
	c.write("teams/payments/url", secret)
	if s := c.payments(l); s.IsBroken() || !s.canPage() {
		t.Errorf("%+v", s)
	}
}

func TestAFileAsWindowsSavesIt(t *testing.T) {
	c := newCompany(t)
	c.write("teams/payments/url", "\ufeff"+secret+"\r\n")
	c.write("teams/payments.YML", "\ufeff"+strings.ReplaceAll(fileWith("url")+"rules:\n- {alert: A, expr: lag > 1}\n", "\n", "\r\n"))
	if s := c.payments(c.library()); s.Name != "payments" || !s.canPage() || len(s.InForce.Rules()) != 1 {
		t.Errorf("%+v", s)
	}
}

func TestThePlatformsFilesMayNotLieAmongTheTeams(t *testing.T) {
	c := newCompany(t)
	for _, text := range []string{"teams: [.]", "teams: [teams]\nteam_secrets: .", "teams: [teams]\napi_token_file: teams/platform/token"} {
		c.write("lagwatch.yaml", text)
		if _, err := config.Load(c.path("lagwatch.yaml")); err == nil || !strings.Contains(err.Error(), "a team could read it") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzParseTeam(f *testing.F) {
	f.Add(fileWith("url") + "rules: [{alert: A, expr: lag > 1}]\noverrides: [{late_after: 5m}]\nroutes: [{receivers: pager}]")
	f.Fuzz(func(t *testing.T, text string) {
		team, err := config.ParseTeam("teams/payments.yaml", []byte(text), &config.File{})
		if err != nil {
			return
		}
		for _, file := range team.SecretFiles() {
			if !strings.HasPrefix(file, "teams/payments") {
				t.Errorf("it would read %s", file)
			}
		}
		for _, o := range team.EngineOverrides() {
			if o.Team != "payments" || (o.Claim == nil && o.Labels["team"] != "") {
				t.Errorf("it has the override %+v", o)
			}
		}
	})
}
