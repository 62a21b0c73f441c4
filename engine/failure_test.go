package engine_test

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/engine/rulebook"
	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// failInto has a healthy group pass all its records to a topic for five minutes.
func failInto(t *testing.T, topic string, overrides ...rulebook.Override) (*harness, *sim.Partition) {
	h := newHarness(t, 1, 1, "")
	h.Reload(h.ruleSet(), overrides)
	failures := h.sim.AddUnreadTopic(topic, 0)
	h.run(10 * time.Minute)
	failures.Produce = 10
	h.run(5 * time.Minute)
	return h, failures
}

func TestAFailingGroupIsMeasuredAndGetsNoAllClearUntilItIsMended(t *testing.T) {
	h, failures := failInto(t, "t-retry")
	h.expect("12m21s fired ConsumerFailing")
	if share := h.view().Signals["failure_share"].Number; share < 0.95 || share > 1 {
		t.Errorf("the share is %v", share)
	}

	old := h.Firing("g")
	h.sim.Partitions = h.sim.Partitions[:1] // so that the restart gives the group no offset on the other
	h.restartWith(old, 1)
	h.sim.Partitions = append(h.sim.Partitions, failures)
	h.run(10 * time.Minute)
	h.expect()

	// While it is paused, nothing fails.
	h.sim.Paused = true
	failures.Produce = 0
	h.run(55 * time.Second)
	h.sim.Paused = false
	failures.End += 550
	failures.Produce = 10
	h.run(10 * time.Minute)
	h.expect()

	failures.Produce = 0
	h.run(3 * time.Minute)
	if len(h.log) != 1 || h.lastAlert().Annotations["resolution"] != "recovered" {
		t.Errorf("%q", h.log)
	}
}

func TestFailureTopicsCanBeDeclared(t *testing.T) {
	h, _ := failInto(t, "parked", rulebook.Override{FailureTopics: []string{"parked"}})
	h.expect("12m21s fired ConsumerFailing")
	if !h.Rulebook.LogFilter().Wants("parked") || !h.Rulebook.LogFilter().Wants("t.DLT") || h.Rulebook.LogFilter().Wants("other") {
		t.Error("it polls the wrong topics")
	}

	h, _ = failInto(t, "parked", rulebook.Override{FailureTopics: []string{"praked"}})
	if explained, _ := view.Explain(h.Engine, "g"); !strings.Contains(fmt.Sprint(explained), "praked is not found") {
		t.Errorf("a misspelt name goes unmentioned: %v", explained)
	}
	h, _ = failInto(t, "parked")
	h.expect()
	h, _ = failInto(t, "t-dlt", rulebook.Override{FailureTopics: []string{}})
	h.expect()

	h, _ = failInto(t, "t-dlt", rulebook.Override{Topic: regexp.MustCompile("^t$"), Severity: new(rules.Warning)})
	if a := h.lastAlert(); a.Severity != rules.Warning {
		t.Errorf("an override of its topic left it %s", a.Severity)
	}
}

func TestOfSeveralReadersOnlyTheOwnerOfTheRetriesIsPaged(t *testing.T) {
	for name, test := range map[string]struct {
		retryGroup string
		declares   []string
		paged      bool
	}{
		"Spring names the retries' reader after it": {retryGroup: "app-000-retry-0", paged: true},
		"it declares the topic":                     {declares: []string{"topic-000-retry-0"}, paged: true},
		"nothing tells the two apart":               {},
	} {
		for _, replicas := range []int{1, 3} {
			w := newWorld(t, 1, replicas)
			apps := w.add(3)
			owner, bystander, retries := apps[0], apps[1], apps[2]
			w.readAlong(owner, bystander)
			failures := owner.AddUnreadTopic("topic-000-retry-0", 0)
			if test.retryGroup != "" {
				retries.Name = test.retryGroup
				retries.Partitions = nil
				retries.AddTopic(failures.Topic, 1, 0, 0)
				retries.echoes = true
				w.eachTick = append(w.eachTick, func() { retries.Partitions[0].Position = float64(failures.End) })
			}
			for _, e := range w.engines {
				var ruleSet []*rules.Rule
				for _, r := range e.Rulebook.InForce {
					ruleSet = append(ruleSet, r.Rule)
				}
				e.Reload(ruleSet, []rulebook.Override{{Group: regexp.MustCompile("^app-000$"), FailureTopics: test.declares}})
			}
			w.start(10 * time.Minute)
			failures.Produce = 12 * owner.Partitions[0].Produce
			w.run(5 * time.Minute)

			notices := 0
			for _, a := range []*app{owner, bystander} {
				for _, alert := range w.engines[a.engine].Firing(a.Name) {
					if alert.Labels["alertname"] == "FailuresUnattributed" {
						notices++
					}
				}
			}
			if paged := len(w.told[owner.Name]) > 0; paged != test.paged || len(w.told[bystander.Name]) > 0 || (notices == 2) == paged {
				t.Errorf("%s, on %d replicas: %d notices, and told %v", name, replicas, notices, w.told)
			}
		}
	}
}

func TestATeamOwnsTheTopicsAndGroupsOfItsFailures(t *testing.T) {
	const file = "rules: [{alert: Parked, scope: log, match: {topic: '.*'}, expr: retained > 100}]"
	ruleSet, err := rules.ParseTeam("a", "a.yaml", []byte(file), measure.Catalogue)
	if err != nil {
		t.Fatal(err)
	}
	ofTopic := claimOf("a", "", 0, false)
	ofTopic.Group = nil
	ofTopic.Topic = regexp.MustCompile("^orders$")
	h := newHarness(t, 1, 1, "")
	h.Reload(ruleSet, []rulebook.Override{claimOf("a", "^g$", 0, false), ofTopic})
	others := []offsets.Event{commit("orders-dlt", 0, 500), commit("orders-dlt", 0, 500)}
	others[0].Group = "g-dlt"
	others[1].Group = "h-dlt"
	h.apply(others...)
	h.run(time.Minute, watermark("orders-dlt", 500), watermark("refunds-dlt", 500))

	if a := h.lastAlert(); len(h.log) != 1 || a.Labels["topic"] != "orders-dlt" || a.Labels[alerting.TeamLabel] != "a" {
		t.Errorf("%q: %v", h.log, a.Labels)
	}
	for group, want := range map[string]string{"g": "a", "g-dlt": "a", "h-dlt": ""} {
		if g, _ := view.DetailOf(h.Engine, group); g.Labels[alerting.TeamLabel] != want {
			t.Errorf("%s has the labels %v", group, g.Labels)
		}
	}
	if filter := h.Rulebook.LogFilter(); !filter.IsAskedFor("orders") || filter.IsAskedFor("refunds") {
		t.Error("the team's rule reaches the wrong topics")
	}
}

func TestAClaimOnATopicTakesNoPageFromAnotherTeam(t *testing.T) {
	common, err := rules.Parse("r.yaml", []byte("rules: [{alert: Parked, scope: log, match: {topic: dlq}, expr: retained > 0, labels: {team: b}}]"), measure.Catalogue)
	own, teamErr := rules.ParseTeam("a", "a.yaml", []byte("rules: [{alert: Parked, scope: log, match: {topic: dlq}, expr: retained > 1M}]"), measure.Catalogue)
	if err != nil || teamErr != nil {
		t.Fatal(err, teamErr)
	}
	h := newHarness(t, 1, 1, "")
	h.Reload(append(common, own...), []rulebook.Override{{Team: "a", Claim: &rulebook.Claim{}, Topic: regexp.MustCompile("^dlq$")}})
	h.run(time.Minute, watermark("dlq", 500))
	if len(h.log) != 1 || h.lastAlert().Labels[alerting.TeamLabel] != "b" {
		t.Errorf("%q", h.log)
	}
}

func TestAUsersRuleIsNeverToldThatThereIsNoFault(t *testing.T) {
	says := func(h *harness, want string) {
		t.Helper()
		if step := h.Firing("g")[0].Annotations["next_step"]; !strings.Contains(step, want) || strings.Contains(step, "threshold") {
			t.Errorf("want %q in %q", want, step)
		}
	}
	h := newHarness(t, 1, 1, "- {alert: Lag, expr: lag > 300}")
	h.sim.CommitEvery = 30 * time.Second
	h.run(10 * time.Minute)
	h.all(stop)
	h.run(38 * time.Second)
	says(h, "None of its offsets has moved for 3")

	h = newHarness(t, 1, 1, "- {alert: Lag, expr: lag > 300}")
	h.run(10 * time.Minute)
	h.apply(source(offsets.Blind))
	h.sim.Paused = true
	h.sim.CutOff = true
	h.run(5 * time.Minute)
	h.sim.Paused = false
	h.sim.CutOff = false
	h.all(consuming(20))
	h.apply(source(offsets.Live))
	h.run(time.Minute)
	says(h, "working off a backlog")
}

func TestPollUsageIsUnknownForAClientThatSendsAnotherTimeout(t *testing.T) {
	for clientID, usage := range map[string]float64{"aiokafka-0.15.0": math.NaN(), "kafkajs": math.NaN(), "rdkafka": 0} {
		h := newHarness(t, 1, 0, "")
		h.sim.ClientID = clientID
		h.sim.MaxPoll = 10 * time.Second
		h.apply(h.membership(1))
		h.run(time.Minute)
		h.check(h.view().Signals, want{"poll_usage": usage})
	}
}
