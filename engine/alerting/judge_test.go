package alerting

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
	"lagwatch/rules"
)

var catalogue = rules.Catalogue{{Name: "level", Unit: rules.Count, Scopes: []rules.Scope{rules.Group}}}

// A tank is a subject with one signal, which shows that alerts need nothing of Kafka.
type tank struct {
	level    float64
	rules    []*Rule
	slate    Slate
	tally    Tally
	allowed  rules.Severity
	misleads bool
	team     string
}

func (t *tank) Number(int) float64              { return t.level }
func (t *tank) Text(int) string                 { return "" }
func (t *tank) Call(c rules.Call) float64       { return t.slate.WindowResult(c) }
func (t *tank) Rules() []*Rule                  { return t.rules }
func (t *tank) Slate() *Slate                   { return &t.slate }
func (t *tank) OpenSlate() *Slate               { return &t.slate }
func (t *tank) Tally() *Tally                   { return &t.tally }
func (t *tank) Cause() diagnose.Cause           { return diagnose.None }
func (t *tank) MayMislead(*Rule) bool           { return t.misleads }
func (t *tank) Severity(r *Rule) rules.Severity { return min(r.Severity, t.allowed) }

func (t *tank) CouldGive(r *Rule, severity rules.Severity) bool { return severity == t.Severity(r) }

func (t *tank) Labels(r *Rule, _ rules.Severity) map[string]string {
	return map[string]string{"alertname": r.Name, TeamLabel: t.team}
}

func (t *tank) Render(a *Instance) Alert {
	labels := t.Labels(a.Rule, a.Severity)
	return Alert{Fingerprint: Fingerprint(labels), Severity: a.Severity, FiredAt: a.FiredAt.Time(), Labels: labels}
}

func (t *tank) RenderEnd(a *Instance, _ Resolution) Alert { return t.Render(a) }

type story struct {
	*tank
	t      *testing.T
	judge  *Judge
	second int
	heard  []string
}

const start = series.Timestamp(1e18)

func newStory(t *testing.T, rule string) *story {
	ruleSet, err := rules.Parse("r.yaml", []byte("rules: [{alert: Full, severity: critical, "+rule+"}]"), catalogue)
	if err != nil {
		t.Fatal(err)
	}
	return &story{t: t, judge: NewJudge(catalogue), tank: &tank{rules: []*Rule{{Rule: ruleSet[0]}}, allowed: rules.Critical}}
}

// run judges the tank once a second, at each of some levels.
func (s *story) run(levels ...float64) {
	for _, level := range levels {
		s.second++
		s.level = level
		s.judge.Now = start.Add(time.Duration(s.second) * time.Second)
		s.judge.Evaluate(s.tank)
		s.listen()
	}
}

func (s *story) listen() {
	for _, t := range s.judge.Transitions {
		s.heard = append(s.heard, fmt.Sprint(s.second, []string{Fired: " fired ", Resolved: " resolved "}[t.Kind], t.Alert.Severity))
	}
	s.judge.Transitions = nil
}

func (s *story) expect(want ...string) {
	s.t.Helper()
	s.listen()
	if !slices.Equal(s.heard, want) {
		s.t.Errorf("got %q, want %q", s.heard, want)
	}
	if got := s.tally.Pending + s.tally.Firing; int(got) != len(s.slate.Alerts()) {
		s.t.Errorf("the tally is %+v, for %d alerts", s.tally, len(s.slate.Alerts()))
	}
	s.heard = nil
}

func TestAnAlertWaitsToFireAndToResolve(t *testing.T) {
	unknown := math.NaN()
	const rule = "expr: level > 5, for: 2s, clear: level < 2, keep_firing_for: 1s"
	for name, test := range map[string]struct {
		levels []float64
		want   []string
	}{
		"a short spell":               {[]float64{9, 9, 0, 9, 9}, nil},
		"a whole life":                {[]float64{9, 9, 9, 0, 0}, []string{"3 fired critical", "5 resolved critical"}},
		"between expr and clear":      {[]float64{9, 9, 9, 3, 3, 3, 0, 3, 0}, []string{"3 fired critical"}},
		"unknown time does not count": {[]float64{9, 9, unknown, unknown, 9, 9}, []string{"6 fired critical"}},
		"unknown is no all-clear":     {[]float64{9, 9, 9, unknown, unknown, unknown}, []string{"3 fired critical"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, rule)
			s.run(test.levels...)
			s.expect(test.want...)
		})
	}
}

func TestAHigherSeverityTakesOver(t *testing.T) {
	s := newStory(t, "expr: level > 5")
	s.Rules()[0].Builtin = true
	s.allowed = Muted
	s.run(9)
	s.allowed = rules.Info
	s.run(9)
	paged := s.tally.Paged
	s.allowed = rules.Critical
	s.run(9)
	s.expect("2 fired info", "3 resolved info", "3 fired critical")
	if paged != 0 || s.tally.Paged != 1 {
		t.Errorf("%d and then %d alerts counted as pages", paged, s.tally.Paged)
	}
}

func TestAnAdoptedAlertIsNotAnnouncedAndOutlastsMisleadingAges(t *testing.T) {
	s := newStory(t, "expr: level > 5")
	s.misleads = true
	s.judge.Adopt(s.tank, s.Render(&Instance{Rule: s.rules[0], Severity: rules.Critical, FiredAt: start}))
	s.run(0, 0)
	s.expect()
	s.misleads = false
	s.run(0)
	s.expect("3 resolved critical")

	s.judge.Adopt(s.tank, Alert{Severity: rules.Info, FiredAt: start.Time(), Labels: map[string]string{"alertname": "Gone"}})
	s.expect("3 resolved info")
}

func TestAnAlertOutlastsItsRuleAndItsLabels(t *testing.T) {
	s := newStory(t, "expr: level > 5")
	s.run(9)
	carryTo := func(ruleSet []*Rule) {
		a := &s.slate.Alerts()[0]
		sent := map[*Instance]Alert{a: s.Render(a)}
		s.rules = ruleSet
		s.judge.Carry(s.tank, sent)
	}
	carryTo(newStory(t, "expr: level > 1").rules)
	s.run(3)
	s.expect("1 fired critical")
	carryTo(nil)
	s.expect()
	s.judge.EndOrphans(s.tank, func(Instance) (string, bool) { return "", true })
	s.expect("2 resolved critical")
}

func TestEachAlertBelongsToOneIncident(t *testing.T) {
	for want, labels := range map[string]map[string]string{
		"g":           {"group": "g", "topic": "t"},
		"__log:t":     {"topic": "t"},
		"":            {"alertname": BlindAlert},
		"__unwatched": {"alertname": BlindAlert, "unwatched": "the topic t"},
	} {
		if got := (Alert{Labels: labels}).Incident(); got != want || IsAboutGroup(got) != (want == "g") {
			t.Errorf("%v belongs to %q", labels, got)
		}
	}
}
