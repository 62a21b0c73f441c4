package diagnose

import (
	"slices"
	"testing"
	"time"

	"lagwatch/engine/series"
	"lagwatch/engine/sim"
)

var start = series.TimestampOf(sim.Epoch)

// inState gives a diagnosis that has a cause and is in a state, with the group that keeps it there.
func inState(t *testing.T, s state, cause string) (*Diagnosis, *Group) {
	t.Helper()
	d := &Diagnosis{Cause: Named(cause), inquiry: &inquiry{}}
	g := &Group{Now: start, Paged: s != healthy && s != tentative}
	switch s {
	case draining:
		d.Draining = true
	case restored:
		d.Restore(Named(cause), start)
	case skipped:
		g.SkippedAt = start
	}
	if got := d.state(g); got != s {
		t.Fatalf("the state is %d, want %d", got, s)
	}
	return d, g
}

func TestTheStateDecidesWhatAFittingCauseDoes(t *testing.T) {
	for _, test := range []struct {
		name           string
		state          state
		cause, fitting string
		want           transition
	}{
		{"a healthy group takes any cause", healthy, "none", "stalled", replace},
		{"a healthy group takes even unknown", healthy, "none", "unknown", replace},

		{"a tentative cause is confirmed", tentative, "stalled", "stalled", confirm},
		{"a tentative cause is replaced at once", tentative, "stalled", "slow_consumer", replace},
		{"unknown only challenges a tentative cause", tentative, "stalled", "unknown", challenge},

		{"an announced cause is confirmed", announced, "stalled", "stalled", confirm},
		{"a lower cause challenges an announced one", announced, "stalled", "slow_consumer", challenge},
		{"a higher cause that is read from rates challenges it too", announced, "stalled", "hot_partition", challenge},
		{"a plain fact overrules an announced cause", announced, "stalled", "rewound", replace},
		{"a rebalance loop overrules an announced cause", announced, "stalled", "rebalance_loop", replace},
		{"a plain fact does not overrule a higher cause", announced, "data_loss", "rewound", challenge},

		{"a draining group confirms its cause", draining, "stalled", "stalled", confirm},
		{"a draining group keeps its cause", draining, "stalled", "slow_consumer", ignore},
		{"a draining group ignores a rebalance loop", draining, "stalled", "rebalance_loop", ignore},
		{"lost records overrule while a group drains", draining, "stalled", "data_loss", replace},

		{"a restored cause is confirmed", restored, "hot_partition", "hot_partition", confirm},
		{"a restored cause is kept", restored, "hot_partition", "stalled", ignore},
		{"a plain fact overrules a restored cause", restored, "hot_partition", "ahead_of_log", replace},

		{"a loss is confirmed after a skip", skipped, "data_loss", "data_loss", confirm},
		{"a loss is kept after a skip", skipped, "data_loss", "slow_consumer", ignore},
		{"a loss is kept after a skip, even against a plain fact", skipped, "data_loss", "rewound", ignore},
	} {
		t.Run(test.name, func(t *testing.T) {
			d, g := inState(t, test.state, test.cause)
			if got := d.transition(Named(test.fitting), newEvidence(g)); got != test.want {
				t.Errorf("the transition is %d, want %d", got, test.want)
			}
		})
	}
}

func TestARestoredOrSkippedCauseIsProtectedForFiveMinutes(t *testing.T) {
	for s, cause := range map[state]string{restored: "hot_partition", skipped: "data_loss"} {
		d, g := inState(t, s, cause)
		for after, want := range map[time.Duration]transition{5*time.Minute - time.Second: ignore, 5 * time.Minute: challenge} {
			g.Now = start.Add(after)
			if got := d.transition(Named("stalled"), newEvidence(g)); got != want {
				t.Errorf("after %v, the transition from %s is %d, want %d", after, cause, got, want)
			}
		}
	}
}

func TestUnknownNeverReplacesARestoredCause(t *testing.T) {
	d, g := inState(t, restored, "hot_partition")
	g.Now = start.Add(24 * time.Hour)
	if got := d.transition(unknown, newEvidence(g)); got != ignore {
		t.Errorf("the transition is %d", got)
	}

	d.apply(replace, Named("stalled"), time.Second, &Group{})
	if d.IsRestored() || d.transition(unknown, newEvidence(g)) != challenge {
		t.Errorf("the cause that replaced it counts as restored too: %+v", d)
	}
}

// timeToSettle challenges a diagnosis once a second, until the challenger has taken over.
func timeToSettle(d *Diagnosis, challenger string, commitInterval time.Duration) (elapsed time.Duration) {
	for d.Cause != Named(challenger) && elapsed < time.Hour {
		d.apply(challenge, Named(challenger), time.Second, &Group{CommitInterval: commitInterval})
		elapsed += time.Second
	}
	return elapsed
}

func TestAChallengerSettlesAfterAMinuteAndTwoCommitIntervals(t *testing.T) {
	for challenger, want := range map[string]time.Duration{"slow_consumer": 80 * time.Second, "unknown": 380 * time.Second} {
		d, _ := inState(t, announced, "stalled")
		if got := timeToSettle(d, challenger, 10*time.Second); got != want {
			t.Errorf("%s took %v, want %v", challenger, got, want)
		}
	}
}

func TestAChallengerStartsAgainIfAnotherCauseFitsMeanwhile(t *testing.T) {
	for _, test := range []struct {
		meanwhile transition
		fitting   string
		want      time.Duration
	}{
		{confirm, "stalled", time.Minute},
		{challenge, "slow_member", time.Minute},
		{ignore, "slow_member", 10 * time.Second}, // evidence that is ignored does not count either way
	} {
		d, _ := inState(t, announced, "stalled")
		d.apply(challenge, Named("slow_consumer"), 50*time.Second, &Group{})
		d.apply(test.meanwhile, Named(test.fitting), time.Second, &Group{})
		if got := timeToSettle(d, "slow_consumer", 0); got != test.want {
			t.Errorf("after transition %d, it took %v, want %v", test.meanwhile, got, test.want)
		}
	}
}

// deserted gives a paged group that has lag and has lost its members.
func deserted(now series.Timestamp) *Group {
	return &Group{Now: now, AdvancedAt: now, Lag: 100, HadMembers: true, Paged: true}
}

func TestTimeWithoutUpdatesDoesNotSettleAChallenger(t *testing.T) {
	d := Diagnosis{Cause: Named("stalled"), inquiry: &inquiry{}}
	d.Update(deserted(start))
	now := start.Add(time.Hour)
	d.Update(deserted(now))
	if d.Cause != Named("stalled") {
		t.Fatalf("after two updates, the cause is %s", d.Cause)
	}

	for range 60 {
		now = now.Add(time.Second)
		d.Update(deserted(now))
	}
	if d.Cause != Named("no_members") {
		t.Errorf("after a minute of updates, the cause is %s", d.Cause)
	}
}

func TestADrainingGroupsCauseStaysWhereItWasFound(t *testing.T) {
	g := &Group{Now: start, AdvancedAt: start, Behind: 60, Partitions: []Partition{
		{Leader: 1, ProduceRate: 10, ConsumeRate: 10},
		{Leader: 7, ProduceRate: 10, ConsumeRate: 10, Behind: 60, Rereading: true},
	}}
	var d Diagnosis
	verdict := d.Update(g)
	if d.Cause != Named("rewound") || !verdict.Located || !slices.Equal(verdict.Partitions, []int{1}) || verdict.Leader != 7 {
		t.Errorf("the cause is %s, with %+v", d.Cause, verdict)
	}

	g.Partitions[1].ConsumeRate = 100
	verdict = d.Update(g)
	if d.Cause != Named("rewound") || !d.Draining || verdict.Located {
		t.Errorf("while it drains, the cause is %s, with %+v", d.Cause, verdict)
	}
}

func TestAGroupGetsACauseAt15sAndLosesItUnder10s(t *testing.T) {
	for _, test := range []struct {
		cause    string
		symptoms Symptoms
		want     bool
	}{
		{"none", Symptoms{Behind: 14.9}, false},
		{"none", Symptoms{Behind: 15}, true},
		{"stalled", Symptoms{Behind: 10}, true},
		{"stalled", Symptoms{Behind: 9.9}, false},
		{"none", Symptoms{Lost: 1}, true},
		{"none", Symptoms{AheadBy: 1}, true},
		{"none", Symptoms{Deserted: true}, true},
	} {
		d := Diagnosis{Cause: Named(test.cause), inquiry: &inquiry{}}
		if got := d.IsUnhealthy(test.symptoms); got != test.want {
			t.Errorf("with the cause %s and %+v, unhealthy is %v", test.cause, test.symptoms, got)
		}
	}
}

func TestADiagnosisIsDueOnceASecondUnlessAnEventMakesItDue(t *testing.T) {
	var d Diagnosis
	d.Update(deserted(start))
	soon := start.Add(999 * time.Millisecond)
	if d.IsDue(soon) || !d.IsDue(start.Add(time.Second)) {
		t.Error("it must be due in the next second, and not before")
	}
	d.MakeDue()
	if !d.IsDue(soon) {
		t.Error("it is not due after MakeDue")
	}
}
