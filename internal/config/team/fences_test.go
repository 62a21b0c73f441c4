package team

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/rulebook"
	"lagwatch/internal/config"
)

func (c company) config(more string) *config.File {
	c.write("lagwatch.yaml", "teams: [teams]\n"+more)
	file, err := config.Load(c.path("lagwatch.yaml"))
	c.must(err)
	return file
}

func (c company) load(l *Library, more string) map[string]Standing {
	c.t.Helper()
	teams, err := l.Load(c.config(more))
	c.must(err)
	byName := map[string]Standing{}
	for _, s := range teams {
		byName[s.Name] = s
	}
	return byName
}

func (c company) ownerOf(l *Library, group string) string {
	var overrides []rulebook.Override
	for _, s := range c.load(l, "") {
		overrides = append(overrides, s.InForce.EngineOverrides()...)
	}
	return engine.New(engine.Config{Overrides: overrides}).Rulebook.Labels(group, "")[alerting.TeamLabel]
}

func TestALaterClaimTakesNoGroupEvenAfterARestart(t *testing.T) {
	for _, claim := range []string{".*", "pay-.*", "pay-new", "p.*"} {
		c := newCompany(t)
		c.write("teams/payments.yaml", `groups: ["pay-.*"]`)
		l := c.library()
		c.load(l, "")
		c.write("teams/search.yaml", fmt.Sprintf("groups: [g, %q]", claim))
		c.load(l, "")
		c.write("teams/payments.yaml", `groups: [ledger, "pay-.*"]`)
		if running, restarted := c.ownerOf(l, "pay-new"), c.ownerOf(c.library(), "pay-new"); running != "payments" || restarted != "payments" {
			t.Errorf("after a claim on %s, %q has it, and after a restart %q", claim, running, restarted)
		}
	}
}

func TestAFamilyGoesWithItsTeamUnlessThatLeavesItOut(t *testing.T) {
	c := newCompany(t)
	c.write("teams/payments.yaml", "groups: [billing]\nexclude_groups: [billing-dlt]\ntopics: [orders]\n"+
		"rules: [{alert: Parked, scope: log, match: {topic: '.*'}, expr: retained > 0}]")
	l := c.library()
	for group, want := range map[string]string{"billing-retry-0": "payments", "billing-dlt": "", "orders": ""} {
		if got := c.ownerOf(l, group); got != want {
			t.Errorf("%q owns %s", got, group)
		}
	}
	team := c.load(l, "")["payments"].InForce
	filter := engine.New(engine.Config{Rules: team.Rules(), Overrides: team.EngineOverrides()}).Rulebook.LogFilter()
	if !filter.Judges("orders.DLT") || filter.Judges("billing") {
		t.Error("its rule reaches the wrong topics")
	}
}

func TestTheTeamThatIsOneTooManyIsTheNewOne(t *testing.T) {
	c := newCompany(t)
	for i := range maxTeams - 1 {
		c.write(fmt.Sprintf("teams/m%d.yaml", i), "groups: []")
	}
	l := c.library()
	c.load(l, "")
	c.write("teams/added.yaml", "groups: []")
	for _, l := range []*Library{l, c.library()} {
		if teams := c.load(l, ""); !teams["search"].canPage() || teams["added"].InForce != nil || !teams["added"].IsBroken() {
			t.Errorf("%+v, %+v", teams["search"], teams["added"])
		}
	}
}

var everyReceiver = []string{
	`webhook: {url: "http://ADDR/5ECRET"}`,
	`slack: {webhook_url: "http://ADDR/5ECRET"}`,
	`slack: {token: 5ECRET, channel: c, api_url: "http://ADDR"}`,
	`pagerduty: {routing_key: 5ECRET00000000000000000000000000, url: "http://ADDR"}`,
	`alertmanager: {url: "http://u:5ECRET@ADDR"}`,
	`alertmanager: {url: "http://ADDR", headers: {X-Key: 5ECRET}}`,
	`email: {to: a@example.com, from: b@example.com, smtp: "ADDR", username: u, password: 5ECRET}`,
}

func TestNoCopyHoldsASecret(t *testing.T) {
	for _, receiver := range append(everyReceiver, `webhook: {url_file: url} # was 5ECRET`, `webhook: {url_file: url, body: {key: 5ECRET}}`) {
		c := newCompany(t)
		c.write("state/gone.yaml", "5ECRET")
		c.write("teams/payments/url", "http://host")
		c.write("teams/payments.yaml", "receivers:\n  - name: &n a\n    "+strings.ReplaceAll(receiver, "ADDR", "host:25")+"\ngroups: [*n]\n")
		if s := c.load(c.library(), "")["payments"]; !s.canPage() {
			t.Fatalf("%s: %v", receiver, s.Problems)
		}
		copies, _ := filepath.Glob(c.path("state/*"))
		for _, path := range copies {
			if data, _ := os.ReadFile(path); strings.Contains(string(data), "5ECRET") {
				t.Errorf("%s has %s", path, data)
			}
		}

		c.write("teams/payments.yaml", "groups: [")
		if owner := c.ownerOf(c.library(), "a"); owner != "payments" {
			t.Errorf("%s: after a restart with a broken file, %q has the group", receiver, owner)
		}
	}
}

func TestNoKindOfReceiverReachesLoopbackUnlessThePlatformAllowsIt(t *testing.T) {
	for _, receiver := range everyReceiver {
		c := newCompany(t)
		c.write("teams/payments.yaml", "groups: [g]\nreceivers: [{name: a, "+strings.ReplaceAll(receiver, "ADDR", "127.0.0.1:1")+"}]")
		l := c.library()
		allowed := c.load(l, "team_receivers: {allow: [127.0.0.0/8]}")["payments"]
		refused := c.load(l, "")["payments"]
		if !allowed.canPage() || refused.canPage() || !strings.Contains(fmt.Sprint(refused.Problems), "team_receivers.allow") {
			t.Errorf("%s: %v, and then %v", receiver, allowed.Problems, refused.Problems)
		}
	}
}

func TestWhatWouldHoldUpOtherTeamsIsAMistakeInTheFile(t *testing.T) {
	for text, want := range map[string]string{
		`groups: ["` + strings.Repeat(".*a", 300) + `"]`:                                                                         "a team's may cost",
		"groups: [g]\nreceivers: [{name: a, webhook: {url: 'http://host', body: {a: '{{range 100000000000}}{{end}}'}}}]":         "loops too long",
		"groups: [g]\nrules: [{alert: A, expr: lag > 1, annotations: {a: '{{printf \"%999999d\" 1 | printf \"%[1]s%[1]s\"}}'}}]": "too much text",
	} {
		c := newCompany(t)
		c.write("teams/payments.yaml", text)
		if s := c.payments(c.library()); !s.IsBroken() || !strings.Contains(fmt.Sprint(s.Problems), want) {
			t.Errorf("%.80s: %.300v", text, s.Problems)
		}
	}
}
