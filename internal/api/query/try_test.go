package query

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/replica"
	"lagwatch/offsets"
)

// A countingLoop notes each visit of a question.
type countingLoop struct {
	*engine.Engine
	afterVisit func()
}

func (l countingLoop) Query(_ context.Context, read func(*engine.Engine)) error {
	read(l.Engine)
	l.afterVisit()
	return nil
}

func TestATrialVisitsTheLoopBrieflyAndEndsWithItsClient(t *testing.T) {
	const groups = 10_000
	e := engine.New(engine.Config{Cluster: "c"})
	events := []offsets.Event{{Kind: offsets.KindReady}, {Kind: offsets.KindWatermarks, Topic: "t", Watermarks: []offsets.Watermark{{End: groups}}}}
	for i := range int64(groups) {
		events = append(events, offsets.Event{Kind: offsets.KindCommit, Group: fmt.Sprint("g", i), Topic: "t", Offset: i})
	}
	e.Step(offsets.Step{At: time.Now(), Events: events})

	visits := 0
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	afterVisit := func() { visits++ }
	s := NewSet(Config{Expected: 1})
	s.Watch("c", countingLoop{e, func() { afterVisit() }}, Source{})

	trial, err := tryExpression.Ask(ctx, s, trialQuery{expr: `lag > 10 && group matches "7$"`})
	if err != nil || trial.True != 999 || trial.False != groups-999 || trial.Matches[0].Group != "g7" || len(trial.Matches) != 50 || visits < 5 {
		t.Errorf("after %d visits: %d true, %d false; %v", visits, trial.True, trial.False, err)
	}

	visits = 0
	afterVisit = func() {
		visits++
		leave()
	}
	if _, err := tryExpression.Ask(ctx, s, trialQuery{expr: "lag > 10"}); !errors.Is(err, context.Canceled) || visits != 1 {
		t.Errorf("after its client left, it made %d visits; %v", visits-1, err)
	}
}

// polledSet has a cluster of each name. Each has the topics "busy" and "idle", and one whose watermarks have stopped.
// Of its groups, g0 has the lag that is given, and each of the others two records less than the one before.
func polledSet(lags map[string]int64) *Set {
	s := NewSet(Config{Expected: len(lags)})
	for name, lag := range lags {
		e := engine.New(engine.Config{Cluster: name})
		start := time.Now()
		for i := range int64(90) {
			events := []offsets.Event{
				{Kind: offsets.KindWatermarks, Topic: "busy", Watermarks: []offsets.Watermark{{End: 10 * i}}},
				{Kind: offsets.KindWatermarks, Topic: "idle", Watermarks: []offsets.Watermark{{End: 1000, Stable: 1000}}},
			}
			if i == 0 {
				events = append(events, offsets.Event{Kind: offsets.KindReady})
				events = append(events, offsets.Event{Kind: offsets.KindWatermarks, Topic: "stale", Watermarks: []offsets.Watermark{{}}})
				for g := range int64(60) {
					events = append(events, offsets.Event{Kind: offsets.KindCommit, Group: fmt.Sprint("g", g), Topic: "idle", Offset: 1000 - lag + 2*g})
				}
			}
			e.Step(offsets.Step{At: start.Add(time.Duration(i) * time.Second), Events: events})
		}
		s.Watch(name, countingLoop{e, func() {}}, Source{})
	}
	return s
}

// askReplicas merges the parts of some replicas, each of which has come as JSON.
func askReplicas(t *testing.T, q trialQuery, replicas ...*Set) (all Trial) {
	t.Helper()
	local := q
	local.Local = true
	for _, s := range replicas {
		part, err := tryExpression.Ask(t.Context(), s, local)
		encoded, encodeErr := json.Marshal(part)
		answer := replica.Answer[Trial]{Found: true}
		if err := errors.Join(err, encodeErr, json.Unmarshal(encoded, &answer.Body)); err != nil {
			t.Fatal(err)
		}
		tryExpression.merge(&all, answer)
	}
	if tryExpression.finish != nil {
		if err := tryExpression.finish(&all, t.Context(), replicas[0], q); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

func TestATrialLooksAtEveryLogOnce(t *testing.T) {
	q := trialQuery{expr: "produce_rate > 5", scope: "log"}
	s := polledSet(map[string]int64{"a": 500})
	for _, trial := range []Trial{askReplicas(t, q, s), askReplicas(t, q, s, s)} {
		if trial.True != 1 || trial.False != 1 || trial.Unknown != 1 || len(trial.Matches) != 1 || trial.Matches[0].Subject != "busy" {
			t.Errorf("%+v", trial)
		}
	}
}

func TestATrialListsTheWorstOfAllClustersAndReplicas(t *testing.T) {
	q := trialQuery{expr: "lag > 0"}
	ofClusters, err := tryExpression.Ask(t.Context(), polledSet(map[string]int64{"a": 500, "b": 501}), q)
	if err != nil {
		t.Fatal(err)
	}
	ofReplicas := askReplicas(t, q, polledSet(map[string]int64{"a": 500}), polledSet(map[string]int64{"b": 501}))
	for _, trial := range []Trial{ofClusters, ofReplicas} {
		if trial.True != 120 || len(trial.Matches) != 50 {
			t.Fatalf("it lists %d of %d", len(trial.Matches), trial.True)
		}
		for i, m := range trial.Matches {
			if m.Cluster != []string{"b", "a"}[i%2] || m.Group != fmt.Sprint("g", i/2) {
				t.Fatalf("match %d is %+v", i, m)
			}
		}
	}
}
