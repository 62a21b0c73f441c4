package engine_test

import (
	"bytes"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/engine/objective"
	"lagwatch/engine/rulebook"
	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
	"lagwatch/offsets"
	"lagwatch/offsets/recording"
	"lagwatch/rules"
)

const quietRule = `
  - alert: Quiet
    expr: produce_rate < usual(produce_rate) / 4 && usual(lag) >= 0 && weekday("Asia/Tokyo") <= 5 && hour("Asia/Tokyo") >= 9
    annotations: {summary: "{{ .group }} of {{ .labels.team }}{{ .labels.absent }} is quiet"}
`

var withObjective = []rulebook.Override{{Objective: objective.Target{Within: 30 * time.Second, Share: 0.999}, Labels: map[string]string{"team": "pay"}}}

func (h *harness) ruleSet() (ruleSet []*rules.Rule) {
	for _, r := range h.Rulebook.InForce {
		ruleSet = append(ruleSet, r.Rule)
	}
	return ruleSet
}

// livedIn has been through three days, and one stall of three minutes.
func livedIn(t *testing.T) *harness {
	h := newHarness(t, 1, 1, quietRule)
	h.Reload(h.ruleSet(), withObjective)
	h.all(consuming(20))
	h.run(10 * time.Minute)
	h.pause(3 * time.Minute)
	h.run(72 * time.Hour)
	return h
}

func TestWhatIsKnownOfThePastOutlastsARestartAndIsInARecording(t *testing.T) {
	starts := map[string]func(old *engine.Engine, next *engine.Engine){
		"a restart": func(old, next *engine.Engine) {
			old.Memory.Save(func(string) bool { return true })
			next.Restore(nil, storedHabits(old))
		},
		"a recording": func(old, next *engine.Engine) {
			var file bytes.Buffer
			w, _ := recording.NewWriter(&file, offsets.Header{Cluster: "c"}, false)
			_ = w.Write(offsets.Step{At: old.Now(), Events: old.Snapshot()})
			_ = w.Close()
			r, _ := recording.NewReader("recording", &file)
			step, err := r.Next()
			if err != nil {
				t.Fatal(err)
			}
			next.Step(step)
		},
	}
	h := livedIn(t)
	for name, start := range starts {
		before := h.view().Signals
		next := engine.New(engine.Config{Cluster: "c", Rules: h.ruleSet(), Overrides: withObjective})
		start(h.Engine, next)
		h.Engine = next
		h.sim.Emit(h.sim.Membership())
		h.sim.Commit(h.sim.Partitions...)
		h.sim.Start()
		h.run(2 * time.Minute)
		h.check(h.view().Signals, want{"capacity": 20, "objective": 0.999})
		if left := h.view().Signals["budget_left"].Number; left != before["budget_left"].Number || left > 0.9 {
			t.Errorf("after %s, %v of the budget is left, of %v", name, left, before["budget_left"])
		}

		h.all(producing(0))
		h.run(2 * time.Minute)
		if firing := h.Firing("g"); len(firing) != 1 || firing[0].Annotations["summary"] != "g of pay is quiet" {
			t.Errorf("after %s: %v", name, firing)
		}
		h.all(producing(10))
		h.run(2 * time.Minute)
	}
}

func TestTimeWithoutSightIsNeitherMetNorMissed(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	h.Reload(h.ruleSet(), withObjective)
	h.run(10 * time.Minute)
	h.TakeMinute()
	h.sim.Partitions[0].Silent = true
	h.run(10 * time.Minute)
	if minute, ended := h.TakeMinute(); !ended || len(minute.Samples) > 0 {
		t.Errorf("the last minute is %+v", minute)
	}

	h.sim.Partitions[0].Silent = false
	h.run(time.Minute)
	h.sim.Paused = true
	h.run(2 * time.Minute)
	standing, _ := view.StandingOf(h.Engine, h.Cluster.Groups["g"], sim.Epoch, h.Now())
	if math.Abs(standing.Watched-13*60) > 20 || math.Abs(standing.Missed-90) > 3 {
		t.Errorf("%+v", standing)
	}
	if text := h.Firing("g")[0].Annotations["description"]; !strings.Contains(text, "within 30s for 99.9% of the time, and has 96% of its budget") {
		t.Error(text)
	}
}

func TestAnObjectiveAllowsForADeclaredDelayAndCanBeForOneTopic(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	h.sim.Partitions[0].Hold = 5 * time.Minute
	stop(h.sim.AddTopic("other", 1, 10, 100)[0])
	h.apply(h.membership(1))
	h.Reload(nil, []rulebook.Override{{Topic: regexp.MustCompile("^t$"), Delay: 5 * time.Minute, Objective: withObjective[0].Objective}})
	h.run(time.Hour)
	if standing, _ := view.StandingOf(h.Engine, h.Cluster.Groups["g"], sim.Epoch, h.Now()); standing.Missed > 0 || standing.Watched < 3500 {
		t.Errorf("%+v", standing)
	}
}

func TestAMistakeWithThePastOrTheTimeNamesItsCure(t *testing.T) {
	for source, cure := range map[string]string{
		"usual(lag_age) > 1m":     "usual takes one of lag, produce_rate, consume_rate, behind",
		"usual(behind) > 5":       "give it a unit",
		"hour > 5":                `write hour("UTC")`,
		"hour(UTC) > 5":           "a time zone in quotes",
		`weekday("Berlin") > 5`:   "is not a time zone",
		`weekday("Local") > 5`:    "is not a time zone",
		"burn_rate(1d) > 1":       "from 1m to 6h",
		"avg_over(hour, 5m) > 10": "needs a plain number",
	} {
		if _, err := rules.ParseCondition(source, measure.Catalogue, rules.Group); err == nil || !strings.Contains(err.Error(), cure) {
			t.Errorf("%s: %v", source, err)
		}
	}
	if _, err := rules.ParseCondition("usual(lag) > 1", measure.Catalogue, rules.Topic); err == nil {
		t.Error("a topic has a usual level")
	}
}

func TestTheTimeIsThatOfTheZone(t *testing.T) {
	h := newHarness(t, 1, 1, "") // at 03:00 UTC on a Saturday
	source := `hour("America/New_York") == 22 && weekday("America/New_York") == 5 && hour("Asia/Kolkata") == 8 && weekday("UTC") == 6`
	condition, err := rules.ParseCondition(source, measure.Catalogue, rules.Group)
	if err != nil {
		t.Fatal(err)
	}
	run := view.NewTrialRun(condition, rules.Group)
	run.Collect(h.Engine)
	if err := run.Evaluate(t.Context()); err != nil {
		t.Fatal(err)
	}
	if trial := run.Trial(); trial.True != 1 {
		t.Errorf("%+v", trial)
	}
}
