package wording

import (
	"strings"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
	"lagwatch/engine/normal"
	"lagwatch/engine/series"
	"lagwatch/rules"
)

const now = series.Timestamp(1e18)

func caughtUp(t *testing.T, annotations string) (measure.Subject, *alerting.Instance) {
	t.Helper()
	ruleSet, err := rules.Parse("r.yaml", []byte("rules: [{alert: Lag, expr: lag > 1, annotations: "+annotations+"}]"), measure.Catalogue)
	if err != nil {
		t.Fatal(err)
	}
	c := model.New("c", time.Second, nil)
	c.Now = now
	a := &alerting.Instance{Rule: &alerting.Rule{Rule: ruleSet[0]}, ActiveAt: now.Add(-time.Hour), FiredAt: now.Add(-time.Hour)}
	return measure.NewMeter(c, noDeclarations).Group(&model.Group{Name: "g", Judged: model.Judged{Settings: &model.Settings{}}}), a
}

func noDeclarations(*model.Group) (none normal.Declared) { return none }

func TestAnAlertHasRecoveredOnlyIfItsRecordsWereRead(t *testing.T) {
	for _, test := range []struct {
		kind model.WriteOffKind
		ago  time.Duration
		how  alerting.Resolution
		says string
	}{
		{model.OffsetsReset, 30 * time.Minute, alerting.Skipped, "g skipped 5 records"},
		{model.OffsetsReset, 2 * time.Hour, alerting.Recovered, "g has recovered"},
		{model.TopicLeft, time.Second, alerting.Removed, "g no longer reads t, where it left 5 records unread"},
		{model.LogCut, time.Second, alerting.Truncated, "The log of t was cut back"},
		{model.LogCut, 30 * time.Minute, alerting.Recovered, "g has recovered"},
		{model.Redeclared, time.Second, alerting.Expected, "An override now allows"},
	} {
		s, a := caughtUp(t, "{}")
		s.Group.WriteOffs = model.RareList([]model.WriteOff{{Kind: test.kind, At: now.Add(-test.ago), Topic: "t", Records: 5}})
		got := Ended(s, a, alerting.Recovered).Annotations
		if got["resolution"] != string(test.how) || !strings.HasPrefix(got["description"], test.says) {
			t.Errorf("after a write-off of kind %d, %v ago: %q", test.kind, test.ago, got)
		}
	}
}

func TestAnOverridesAnnotationBeatsOnlyABuiltInRules(t *testing.T) {
	for isBuiltin, want := range map[bool]string{true: "the override's", false: "the rule's for g"} {
		s, a := caughtUp(t, `{owner: "the rule's for {{ .group }}"}`)
		s.Group.Annotations = map[string]string{"owner": "the override's"}
		a.Rule.Builtin = isBuiltin
		if got := Ended(s, a, alerting.Recovered).Annotations["owner"]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
