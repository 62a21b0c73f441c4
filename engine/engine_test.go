package engine_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/engine/series"
	"lagwatch/engine/sim"
	"lagwatch/engine/topiclog"
	"lagwatch/internal/api/view"
	"lagwatch/offsets"
	"lagwatch/rules"
	builtin "lagwatch/rules.d"
)

func randomEvent(r *rand.Rand) offsets.Event {
	group, topic := r.IntN(4), fmt.Sprint("t", r.IntN(3))
	e := offsets.Event{
		Group:     fmt.Sprint("g", group),
		Shard:     int32(group % 2),
		Topic:     topic,
		Partition: r.Int32N(3),
		Offset:    r.Int64N(300) - 1,
	}
	switch n := r.IntN(100); {
	case n < 35:
		e.Kind = offsets.KindCommit
	case n < 80:
		e.Kind = offsets.KindWatermarks
		for p := range r.Int32N(4) {
			end := []int64{0, 200, 300, math.MaxInt64}[r.IntN(4)]
			mark := offsets.Watermark{Partition: p, Start: min(end, r.Int64N(50)), End: end, Stable: min(end, 250)}
			e.Watermarks = append(e.Watermarks, mark)
		}
	case n < 87:
		e.Kind = offsets.KindGroup
		for range r.IntN(3) {
			e.Members = append(e.Members, offsets.Member{Assigned: map[string][]int32{topic: {r.Int32N(4)}}})
		}
	case n < 90:
		e.Kind = offsets.KindReady
	default:
		e.Kind = offsets.Kind(r.IntN(10))
		e.State = offsets.ShardState(r.IntN(3))
		e.Reset = r.IntN(4) == 0
		e.To = r.Int64N(300)
	}
	return e
}

// Whatever events arrive, each alert fires once and resolves once, and the views agree with the transitions.
// Reading the views changes nothing, so a second engine whose views are read gives exactly the same transitions.
func TestRandomEventsKeepAlertsConsistent(t *testing.T) {
	ruleSet, err := rules.Parse("test.yaml", []byte(`rules:
- {alert: G, expr: lag > 150, for: 2s}
- {alert: T, scope: topic, expr: lag_time > 10s, keep_firing_for: 5s}
- {alert: P, scope: partition, expr: skew > 2 || lag_age > 30s, clear: lag < 100}`), measure.Catalogue)
	if err != nil {
		t.Fatal(err)
	}
	resolved := 0
	for seed := range uint64(8) {
		r := rand.New(rand.NewPCG(seed, 0))
		e, twin := engine.New(engine.Config{Rules: ruleSet}), engine.New(engine.Config{Rules: ruleSet})
		firing := map[string]bool{}
		for at := sim.Epoch; at.Before(sim.Epoch.Add(10 * time.Minute)); at = at.Add(time.Duration(r.Int64N(2e9))) {
			step := offsets.Step{At: at, Events: []offsets.Event{randomEvent(r), randomEvent(r)}}
			transitions := e.Step(step)
			if twinTransitions := twin.Step(step); !reflect.DeepEqual(transitions, twinTransitions) {
				t.Fatalf("seed %d: two engines differ at %v:\n%+v\n%+v", seed, at, transitions, twinTransitions)
			}
			for _, tr := range transitions {
				if firing[tr.Alert.Fingerprint] != (tr.Kind != alerting.Fired) {
					t.Fatalf("seed %d: out of turn: %+v", seed, tr)
				}
				firing[tr.Alert.Fingerprint] = true
				if tr.Kind == alerting.Resolved {
					delete(firing, tr.Alert.Fingerprint)
					resolved++
				}
			}
			if due, ok := e.Due(); ok && (!due.After(at) || due.Nanosecond() != 0) {
				t.Fatalf("seed %d: at %v a timer is due at %v", seed, at, due)
			}
			detail, _ := view.DetailOf(twin, "g0")
			_, err := json.Marshal([]any{view.Groups(twin), detail})
			stats := twin.Stats()
			if err != nil || stats.Firing != len(firing) || len(view.Alerts(twin)) != stats.Firing+stats.Pending {
				t.Fatalf("seed %d: %v; %d firing, but %+v", seed, err, len(firing), stats)
			}
		}
	}
	if resolved < 200 {
		t.Errorf("only %d alerts resolved", resolved)
	}
}

func TestValuesSurviveJSON(t *testing.T) {
	values := []series.Value{{Number: 1.5}, {Number: math.Inf(1)}, {Number: math.NaN()}, {Number: math.NaN(), Text: "stalled"}}
	data, err := json.Marshal(values)
	if err != nil || string(data) != `[1.5,"+Inf",null,"stalled"]` {
		t.Fatalf("%s, %v", data, err)
	}
	var back []series.Value
	if err := json.Unmarshal(data, &back); err != nil || fmt.Sprint(back) != fmt.Sprint(values) {
		t.Errorf("%v, %v", back, err)
	}
}

// busyEngine gives an engine, and a function that gives its next step. In each step, 1,000 groups commit
// 10 partitions each. The step's memory is reused, so that only the engine's allocations are counted.
func busyEngine(tb testing.TB) (*engine.Engine, func() offsets.Step) {
	ruleSet, err := builtin.Rules(measure.Catalogue)
	if err != nil {
		tb.Fatal(err)
	}
	marks := offsets.Event{Kind: offsets.KindWatermarks, Topic: "t", Watermarks: make([]offsets.Watermark, 10)}
	step := offsets.Step{At: sim.Epoch, Events: []offsets.Event{marks}}
	for i := range int32(10_000) {
		group := fmt.Sprint("group-", i/10)
		step.Events = append(step.Events, offsets.Event{Kind: offsets.KindCommit, Group: group, Topic: "t", Partition: i % 10})
	}
	e := engine.New(engine.Config{Rules: ruleSet})
	e.Step(offsets.Step{At: sim.Epoch, Events: []offsets.Event{{Kind: offsets.KindReady}}})
	return e, func() offsets.Step {
		step.At = step.At.Add(2 * time.Second)
		for i := range step.Events {
			step.Events[i].Offset += 100
		}
		for p := range step.Events[0].Watermarks {
			end := step.Events[0].Offset + int64(p)
			step.Events[0].Watermarks[p] = offsets.Watermark{Partition: int32(p), End: end, Stable: end}
		}
		return step
	}
}

func TestApplyingAnEventAllocatesNothing(t *testing.T) {
	e, round := busyEngine(t)
	e.Reload(nil, nil)
	for range topiclog.Samples {
		e.Step(round())
	}
	e.Memory.Save(func(string) bool { return true }) // so that no group waits for its turn at that
	if allocs := testing.AllocsPerRun(5, func() { e.Step(round()) }); allocs != 0 {
		t.Errorf("%v allocations for 10,000 commits", allocs)
	}
}

func BenchmarkStepOf10000Commits(b *testing.B) {
	e, round := busyEngine(b)
	b.ReportAllocs()
	for b.Loop() {
		e.Step(round())
	}
}
