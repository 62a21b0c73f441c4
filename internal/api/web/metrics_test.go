package web

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/engine/rulebook"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// judgingBy gives the site a new engine.
func (s site) judgingBy(ruleText string, overrides ...rulebook.Override) site {
	ruleSet, err := rules.Parse("test.yaml", []byte(ruleText), measure.Catalogue)
	must(s.t, err)
	s.engine = engine.New(engine.Config{Cluster: "prod", Rules: ruleSet, Overrides: overrides})
	return s
}

// expectSeries checks that a metric has exactly these samples, in any order.
func (s site) expectSeries(name string, samples ...string) {
	s.t.Helper()
	body := s.expect("GET /metrics", 200)
	if problems, err := promlint.New(strings.NewReader(body)).Lint(); len(problems) > 0 || err != nil {
		s.t.Errorf("%v, %v", problems, err)
	}
	found := regexp.MustCompile(`(?m)^`+name+`\{.*`).FindAllString(body, -1)
	if len(found) != len(samples) {
		s.t.Errorf("want %d samples, got %q", len(samples), found)
	}
	for _, sample := range samples {
		if !strings.Contains(body, "\n"+name+sample+"\n") {
			s.t.Errorf("want %s among %q", sample, found)
		}
	}
}

func TestEveryGroupHasOneSampleOfLabels(t *testing.T) {
	s := newSite(t).judgingBy(testRules,
		rulebook.Override{Group: regexp.MustCompile("stuck"), Labels: map[string]string{"team": "pay", "__name__": "up", "a": "\"\\\n\xff"}},
		rulebook.Override{Topic: regexp.MustCompile("t"), Labels: map[string]string{"tier": "of a topic"}},
	).loaded()
	samples := []string{
		`{a="\"\\\n` + "\uFFFD" + `",cluster="prod",group="stuck",team="pay"} 1`,
		`{cluster="prod",group="a/../b c\"\n<é>%2F"} 1`,
	}
	s.expectSeries("lagwatch_group_labels", samples...)

	s.engine.Step(offsets.Step{At: dawn.Add(time.Minute)})
	s.awaitBlind()
	s.expectSeries("lagwatch_group_labels", samples...)
}

// awaitBlind outwaits the snapshot of the groups.
func (s site) awaitBlind() {
	for range 1000 {
		if strings.Contains(s.expect("GET /metrics", 200), `group="stuck",status="blind"`) {
			return
		}
		time.Sleep(time.Millisecond)
	}
	s.t.Fatal("the group is not blind")
}

func TestFiringAlertsAreCountedOverPartitions(t *testing.T) {
	s := newSite(t).judgingBy(`
rules:
  - {alert: Part, scope: partition, expr: lag > 50, labels: {held: mine, __name__: up}}
  - {alert: Later, expr: lag > 50, for: 1h}`, rulebook.Override{Labels: map[string]string{"team": "pay"}})
	step := func(after time.Duration, offset int64) {
		events := []offsets.Event{{Kind: offsets.KindReady}}
		for partition := range int32(3) {
			events = append(events,
				offsets.Event{Kind: offsets.KindCommit, Group: "stuck", Topic: "t", Partition: partition, Offset: offset},
				offsets.Event{Kind: offsets.KindWatermarks, Topic: "t", Watermarks: []offsets.Watermark{{Partition: partition, End: 100, Stable: 100}}})
		}
		s.engine.Step(offsets.Step{At: dawn.Add(after), Events: events})
	}
	part := func(held, silenced bool, count int) string {
		return fmt.Sprintf(`{alertname="Part",cluster="prod",group="stuck",held="%t",severity="warning",silenced="%t",team="pay",topic="t"} %d`,
			held, silenced, count)
	}
	step(0, 1)
	s.expectSeries("lagwatch_alerts_firing", part(false, false, 3))

	s.expect(`POST /api/v1/silences {"matchers": ["group=stuck", "partition=2"], "for": "1h", "author": "a", "reason": "r"}`, 200)
	s.expectSeries("lagwatch_alerts_firing", part(false, false, 2), part(false, true, 1))

	for second := range 120 { // with no watermarks
		s.engine.Step(offsets.Step{At: dawn.Add(time.Duration(second+1) * time.Second)})
	}
	s.expectSeries("lagwatch_alerts_firing", part(true, false, 2), part(true, true, 1),
		`{alertname="LagwatchBlind",cluster="prod",held="false",severity="critical",silenced="false"} 1`)

	for second := range 300 {
		step(time.Duration(second+121)*time.Second, 100)
	}
	s.expectSeries("lagwatch_alerts_firing")
}
