package view

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/offsets"
	"lagwatch/rules"
)

const rulesOfEveryScope = `
rules:
  - {alert: Group, expr: lag > 10}
  - {alert: Later, expr: lag > 10, for: 1h}
  - {alert: Topic, scope: topic, expr: lag > 10}
  - {alert: Part, scope: partition, expr: lag > 10, annotations: {description: "{{ .lag }}"}}
  - {alert: Log, scope: log, match: {topic: a|b}, expr: retained > 10}`

func alertsOfEveryKind(t *testing.T) *engine.Engine {
	ruleSet, err := rules.Parse("r.yaml", []byte(rulesOfEveryScope), measure.Catalogue)
	if err != nil {
		t.Fatal(err)
	}
	e := engine.New(engine.Config{Cluster: "c", Rules: ruleSet})
	events := []offsets.Event{{Kind: offsets.KindReady}, {Kind: offsets.KindGroupDenied, Group: "hidden", Reason: "no grant"}}
	for _, topic := range []string{"a", "b"} {
		for p := range int32(2) {
			events = append(events,
				offsets.Event{Kind: offsets.KindCommit, Group: "late", Topic: topic, Partition: p, Offset: int64(p)},
				offsets.Event{Kind: offsets.KindWatermarks, Topic: topic, Watermarks: []offsets.Watermark{{Partition: p, End: 100, Stable: 100}}})
		}
	}
	for second := range int64(15) { // a log is judged only once it has been polled for a while
		e.Step(offsets.Step{At: time.Unix(1e9+second, 0), Events: events})
	}
	return e
}

func wordOutline(e *engine.Engine, o Outline) (alerts []alerting.Alert) {
	for _, sketch := range o.Alerts {
		alerts = append(alerts, sketch.Alert())
	}
	Annotate(e, o, alerts)
	return alerts
}

func TestOutlinesHaveTheSameAlertsAsTheFullList(t *testing.T) {
	e := alertsOfEveryKind(t)
	var got []alerting.Alert
	for _, incident := range e.Incidents() {
		got = append(got, wordOutline(e, OutlineOf(e, incident))...)
	}
	want := Alerts(e)
	for i := range want {
		want[i].Diagnosis = alerting.Diagnosis{} // which no answer shows
	}
	if diff := cmp.Diff(want, got); diff != "" || len(got) != 11 {
		t.Errorf("%s\namong %+v", diff, got)
	}
}

func TestAnAlertThatEndsBeforeItIsWordedStillHasASummary(t *testing.T) {
	e := alertsOfEveryKind(t)
	outline := OutlineOf(e, "late")
	e.Retire(time.Unix(1e9+20, 0))
	if a := wordOutline(e, outline)[0]; a.State != alerting.StateFiring || a.Annotations["summary"] != "Group: late" {
		t.Errorf("%+v", a)
	}
}
