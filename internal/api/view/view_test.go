package view

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// threeGroups has one group that is well, one that has an alert, and one that lagwatch may not describe.
func threeGroups(t *testing.T) *engine.Engine {
	ruleSet, err := rules.Parse("r.yaml", []byte("rules: [{alert: Lag, expr: lag > 10}]"), measure.Catalogue)
	if err != nil {
		t.Fatal(err)
	}
	e := engine.New(engine.Config{Cluster: "c", Rules: ruleSet})
	at := time.Unix(1e9, 0)
	e.Step(offsets.Step{At: at, Events: []offsets.Event{
		{Kind: offsets.KindReady},
		{Kind: offsets.KindCommit, Group: "well", Topic: "t", Offset: 100},
		{Kind: offsets.KindCommit, Group: "late", Topic: "t", Offset: 1},
		{Kind: offsets.KindGroupDenied, Group: "hidden", Reason: "no grant"},
		{Kind: offsets.KindWatermarks, Topic: "t", Watermarks: []offsets.Watermark{{End: 100, Stable: 100}}},
	}})
	e.Step(offsets.Step{At: at.Add(time.Second)})
	return e
}

func TestGroupsSortTheSameAfterTheyHaveComeFromAnotherReplica(t *testing.T) {
	var decoded []Glance
	encoded, _ := json.Marshal(Groups(threeGroups(t)))
	if err := json.Unmarshal(encoded, &decoded); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, g := range decoded {
		got = append(got, g.Group+" "+string(g.Status))
	}
	if want := []string{"late firing", "hidden blind", "well ok"}; !slices.Equal(got, want) || !slices.IsSortedFunc(decoded, Glance.Compare) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheListOfAlertsAndTheirMetricAgree(t *testing.T) {
	e := threeGroups(t)
	var listed, exported []string
	for _, a := range Alerts(e) {
		listed = append(listed, a.Labels["alertname"])
	}
	for _, incident := range e.Incidents() {
		for _, a := range OutlineOf(e, incident).Alerts {
			exported = append(exported, a.Alert().Labels["alertname"])
		}
	}
	if want := []string{"LagwatchBlind", "Lag"}; !slices.Equal(listed, want) || !slices.Equal(exported, want) || e.Stats().Firing != 2 {
		t.Errorf("%q are listed, %q exported, and %d counted", listed, exported, e.Stats().Firing)
	}
}

func TestAnExplanationSaysWhyAGroupIsNotJudged(t *testing.T) {
	if explained, _ := Explain(threeGroups(t), "hidden"); explained.Held != "its commits cannot be read: no grant" {
		t.Errorf("it says %q", explained.Held)
	}
}
