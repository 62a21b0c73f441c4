package engine_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/memory"
	"lagwatch/engine/objective"
	"lagwatch/engine/rulebook"
	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
	"lagwatch/offsets"
)

func TestABudgetOutlastsEditsOfItsObjective(t *testing.T) {
	within := func(d time.Duration) []rulebook.Override {
		return []rulebook.Override{{Objective: objective.Target{Within: d, Share: 0.99}}}
	}
	for name, meanwhile := range map[string][]rulebook.Override{"taken away": nil, "changed": within(time.Hour)} {
		h := newHarness(t, 1, 1, "")
		ruleSet := h.ruleSet()
		h.Reload(ruleSet, within(10*time.Second))
		h.all(stop)
		h.run(10 * time.Minute)
		h.all(resume)
		h.run(10 * time.Minute)
		before := h.view().Signals["budget_left"].Number

		h.Reload(ruleSet, meanwhile)
		h.run(10 * time.Second)
		h.Memory.Save(func(string) bool { return true })
		h.restart(1)
		h.Reload(ruleSet, within(10*time.Second))
		h.run(10 * time.Second)
		if after := h.view().Signals["budget_left"].Number; before > 0.99 || after != before {
			t.Errorf("%s: %v was left, and now %v", name, before, after)
		}
	}
}

// storedPast gives the JSON that would be stored of the group's usual levels, capacity and objective.
func (h *harness) storedPast() string {
	var stored struct{ Past string }
	if err := json.Unmarshal(h.Memory.Events()[0].Habit, &stored); err != nil {
		h.t.Fatal(err)
	}
	return stored.Past
}

func TestAUsualLevelOutlastsItsRule(t *testing.T) {
	h := newHarness(t, 1, 1, "  - {alert: A, expr: lag > usual(lag)}")
	ruleSet := h.ruleSet()
	h.run(2 * time.Hour)
	before := h.storedPast()
	h.Reload(nil, nil)
	h.run(10 * time.Second)
	h.Memory.Save(func(string) bool { return true })
	h.restart(1)
	h.Reload(ruleSet, nil)
	if after := h.storedPast(); !strings.Contains(before, `"lag"`) || after != before {
		t.Errorf("%s\nbecame %s", before, after)
	}
}

func TestAHabitOutlastsARunThatCannotFindItsGroup(t *testing.T) {
	stored := map[string]*memory.Habit{"g": {Interval: time.Minute, Team: "a"}}
	startWithout := func(day int) *engine.Engine {
		e := engine.New(engine.Config{})
		e.Restore(nil, stored)
		e.Step(offsets.Step{At: sim.Epoch.AddDate(0, 0, day), Events: []offsets.Event{{Kind: offsets.KindReady}}})
		for group, encoded := range e.Memory.Take() {
			delete(stored, group)
			if h := new(memory.Habit); json.Unmarshal(encoded, h) == nil {
				stored[group] = h
			}
		}
		return e
	}
	startWithout(0)
	e := startWithout(6)
	e.Step(offsets.Step{Events: []offsets.Event{commit("t", 0, 1)}})
	if back := storedHabits(e)["g"]; back.Topics["t"].Learned.Stills.Highs[0] != 60 || back.UnseenSince != 0 {
		t.Errorf("it came back with %+v", back)
	}
	startWithout(8)
	if stored["g"] != nil {
		t.Errorf("after a week, %+v is still stored", stored)
	}
}

func TestAGroupInTroubleIsNeverToldToShrink(t *testing.T) {
	for _, survivors := range []int{0, 1, 3} {
		for _, wasAsked := range []bool{false, true} {
			h := newHarness(t, 12, 6, "")
			expectSix := func(when string) {
				t.Helper()
				if advice, _, err := view.Scale(h.Engine, "g"); err != nil || advice.Members < 6 {
					t.Fatalf("%d survivors, %s: %+v, %v", survivors, when, advice, err)
				}
			}
			h.run(10 * time.Minute)
			if wasAsked {
				expectSix("before the crash")
			}
			h.apply(h.membership(survivors))
			h.all(consuming(float64(survivors)))
			if survivors == 0 {
				h.all(stop)
			}
			for range 30 {
				h.run(time.Minute)
				expectSix("after the crash")
			}

			h.restart(survivors)
			for range 10 {
				h.run(time.Minute)
				expectSix("after a restart")
			}

			h.Memory.Take() // which loses them
			h.restartWith(nil, survivors)
			h.run(10 * time.Minute)
			if advice, _, err := view.Scale(h.Engine, "g"); err == nil {
				t.Errorf("with %d survivors and no state, it says %+v", survivors, advice)
			}
		}
	}
}

func TestTheMembersOfFormat1AreRead(t *testing.T) {
	e := engine.New(engine.Config{})
	stored := offsets.Event{Kind: offsets.KindHabit, Group: "g", Habit: []byte(`{"past":"{\"members\":6}"}`)}
	e.Step(offsets.Step{At: sim.Epoch, Events: []offsets.Event{stored, commit("t", 0, 1)}})
	if strength := e.Cluster.Groups["g"].Capacity.Strength; !strength.IsKnown() || strength.Members() != 6 {
		t.Errorf("%+v", strength)
	}
}
