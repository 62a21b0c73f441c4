package engine_test

import (
	"maps"
	"regexp"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/engine/rulebook"
	"lagwatch/internal/api/view"
	"lagwatch/offsets"
	"lagwatch/rules"
)

const deadLetterRules = `
  - {alert: Arriving, scope: log, match: {topic: ".*-dlq"}, expr: produce_rate > 0}
  - {alert: PiledUp, scope: log, match: {topic: ".*-dlq"}, expr: retained > 1000}
`

// deadLetters has a healthy group, and two topics that no group reads.
func deadLetters(t *testing.T) *harness {
	h := newHarness(t, 1, 1, deadLetterRules)
	h.run(2*time.Minute, watermark("orders-dlq", 0), watermark("other", 0))
	h.expect()
	h.run(time.Second, watermark("orders-dlq", 5269), watermark("other", 5269))
	h.expect("2m1s fired Arriving", "2m1s fired PiledUp")
	return h
}

// startAgainWith gives the harness a new engine, with the alerts of the old one.
func (h *harness) startAgainWith(ruleFile string) {
	ruleSet, err := rules.Parse("test.yaml", []byte("rules:\n"+ruleFile), measure.Catalogue)
	if err != nil {
		h.t.Fatal(err)
	}
	alerts := view.Alerts(h.Engine)
	h.Engine = engine.New(engine.Config{Cluster: "c", Rules: ruleSet})
	h.Restore(alerts, nil)
	h.sim.Start()
}

func TestARuleWatchesATopicThatNoGroupReads(t *testing.T) {
	h := deadLetters(t)
	a := h.lastAlert()
	if want := map[string]string{"alertname": "PiledUp", "severity": "warning", "cluster": "c", "topic": "orders-dlq"}; !maps.Equal(a.Labels, want) {
		t.Errorf("its labels are %v", a.Labels)
	}
	h.checkAnnotations(a, map[string]string{
		"summary": "PiledUp: orders-dlq", "cause": "",
		"description": "orders-dlq holds 5,269 records. Producers wrote 88/s over the last minute.",
	})
	if len(view.Groups(h.Engine)) != 1 || len(h.Firing(a.Incident())) != 2 || h.Stats().Firing != 2 || view.Rules(h.Engine)[0].Subjects != 1 {
		t.Errorf("groups %v, stats %+v, rules %+v", view.Groups(h.Engine), h.Stats(), view.Rules(h.Engine))
	}

	h.run(20*time.Minute, watermark("orders-dlq", 5269))
	h.expect("3m1s resolved Arriving")
	h.apply(offsets.Event{Kind: offsets.KindTopicDeleted, Topic: "orders-dlq"})
	h.expect("22m1s resolved PiledUp")
	h.checkAnnotations(h.lastAlert(), map[string]string{"resolution": "removed"})
}

func TestALogsAlertsAreHeldWithoutWatermarks(t *testing.T) {
	h := deadLetters(t)
	h.run(time.Hour)
	h.expect()
}

func TestALogsAlertsOutlastARestart(t *testing.T) {
	h := deadLetters(t)
	h.startAgainWith(deadLetterRules)
	part := watermark("orders-dlq", 0) // the first broker to answer has none of the records
	part.Watermarks[0].Partition = 1
	h.run(4*time.Second, part)
	h.run(50*time.Second, part, watermark("orders-dlq", 5269))
	h.expect()
	h.run(time.Minute, part, watermark("orders-dlq", 5269))
	h.expect("3m6s resolved Arriving")
}

func TestALogsAlertsEndWithTheirRuleOrTopic(t *testing.T) {
	h := deadLetters(t)
	h.Reload(nil, nil)
	h.run(time.Second)
	h.expect("2m2s resolved Arriving", "2m2s resolved PiledUp")

	h = deadLetters(t)
	h.startAgainWith("  - {alert: Other, expr: lag > 1000}")
	h.expect("2m1s resolved Arriving", "2m1s resolved PiledUp")

	h = deadLetters(t)
	h.startAgainWith(deadLetterRules)
	h.run(10 * time.Minute)
	h.expect("7m1s resolved Arriving", "7m1s resolved PiledUp")
}

func TestOnlyOneReplicaJudgesALog(t *testing.T) {
	h := deadLetters(t)
	incident := h.lastAlert().Incident()
	h.Release(nil, func(name string) bool { return name == incident })
	h.run(time.Minute, watermark("orders-dlq", 9000))
	h.expect()
	if len(view.Alerts(h.Engine)) > 0 || h.Rulebook.LogFilter().IsAskedFor("orders-dlq") || !h.Rulebook.LogFilter().IsAskedFor("payments-dlq") {
		t.Errorf("it still has %v, or wants the wrong topics", view.Alerts(h.Engine))
	}
}

func TestALogGetsTheLabelsOfOverridesThatNameNoGroup(t *testing.T) {
	h := newHarness(t, 1, 1, deadLetterRules)
	h.Reload([]*rules.Rule{h.Rulebook.InForce[1].Rule}, []rulebook.Override{
		{Group: regexp.MustCompile(".*"), Labels: map[string]string{"team": "any group's"}},
		{Topic: regexp.MustCompile("orders.*"), Labels: map[string]string{"team": "orders"}},
	})
	h.run(time.Minute, watermark("orders-dlq", 5269))
	if team := h.lastAlert().Labels["team"]; team != "orders" {
		t.Errorf("its team is %q", team)
	}
}

func TestEveryBuiltInRuleMatchesAHealthyGroupOrItsTopic(t *testing.T) {
	h := newHarness(t, 2, 1, "")
	h.run(10 * time.Minute)
	for _, rule := range view.Rules(h.Engine) {
		if rule.Health != "ok" || rule.Subjects == 0 {
			t.Errorf("%s is %s, with %d subjects", rule.Name, rule.Health, rule.Subjects)
		}
	}
}
