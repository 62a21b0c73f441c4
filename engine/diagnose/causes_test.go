package diagnose

import (
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	"lagwatch/engine/framework"
)

func TestEveryRowIsComplete(t *testing.T) {
	// A name is also a value in rules and an anchor in the runbook.
	validName := regexp.MustCompile(`^[a-z]+(_[a-z]+)*$`)

	for _, c := range Causes() {
		t.Run(c.String(), func(t *testing.T) {
			r := c.row()
			if !validName.MatchString(r.name) {
				t.Error("the name must be lower-case words, joined by underscores")
			}
			if Named(r.name) != c {
				t.Error("an earlier row has the same name")
			}
			if r.advice == nil {
				t.Error("it has no advice")
			}
			if c != None && !strings.HasSuffix(r.evidence, ".") {
				t.Errorf("the evidence is not a sentence: %q", r.evidence)
			}

			isTried := c != None && c != unknown
			if isTried != (r.check != nil) {
				t.Error("every row but the first and the last must have a check")
			}
		})
	}
}

func TestTheTableRunsFromNoneToUnknown(t *testing.T) {
	if None.String() != "none" || unknown.String() != "unknown" {
		t.Errorf("the causes are %q", Names())
	}
	if c := Named("from_a_later_release"); c != None {
		t.Errorf("a name that is not in the table gives %s", c)
	}
}

// After a restart, a cause can be known while nothing else is.
func TestEveryCauseHasANextStepHoweverLittleIsKnown(t *testing.T) {
	place := &Place{Topic: "orders", Partition: 3, Offset: 40, Owned: true, ClientID: "worker-1", Host: "192.0.2.1"}
	for _, facts := range []Facts{
		{Broker: NoLeader, MembersNeeded: math.NaN()},
		{Broker: NoLeader, MembersNeeded: math.NaN(), Place: &Place{Topic: "orders"}},
		{Broker: NoLeader, MembersNeeded: 3, MostPartitions: 4, Place: place, TimePerRecord: 2 * time.Second},
	} {
		for _, c := range Causes() {
			step := c.NextStep(facts)
			if !strings.HasSuffix(step, ".") || strings.Contains(step+c.Detail(facts), "%!") || strings.Contains(step, "NaN") {
				t.Errorf("%s: %q, with the detail %q", c, step, c.Detail(facts))
			}
			if strings.HasPrefix(step, "Restart") {
				t.Errorf("%s: a restart hides the cause, so it must not come first: %q", c, step)
			}
		}
	}
}

func TestAdviceNamesNoSettingOfAClientThatIsNotKnown(t *testing.T) {
	setting := regexp.MustCompile(`[a-z]+(\.[a-z]+){2}|[a-z]+(_[a-z]+){2}`)
	place := &Place{Topic: "orders", Owned: true, ClientID: "worker", Host: "192.0.2.1"}
	for _, c := range Causes() {
		for _, kind := range []framework.Kind{framework.Unknown, framework.GoClient, framework.ShareGroup, framework.SelfAssigned} {
			facts := Facts{Place: place, TimePerRecord: time.Second, MaxPollInterval: time.Minute, Framework: framework.Framework{Kind: kind}}
			if step := c.NextStep(facts); setting.MatchString(step) {
				t.Errorf("%s: %q", c, step)
			}
		}
	}
}

func TestADrainingGroupIsLeftToRunUnlessItsHarmLasts(t *testing.T) {
	for name, want := range map[string]bool{"stalled": true, "rewound": true, "data_loss": false, "ahead_of_log": false} {
		step := Named(name).NextStep(Facts{Broker: NoLeader, Draining: true})
		if strings.HasPrefix(step, "It is catching up, so let it run.") != want {
			t.Errorf("%s: %q", name, step)
		}
	}
}
