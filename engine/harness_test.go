package engine

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"lagwatch/internal/sim"
	"lagwatch/offsets"
	"lagwatch/rules"
	builtin "lagwatch/rules.d"
)

var dawn = sim.Epoch

// A harness plays the simulated group "g" to an engine, and notes what happens to its alerts.
type harness struct {
	*Engine
	t           *testing.T
	sim         *sim.Group
	extra       []offsets.Event // added to each step of a run
	transitions []Transition
	log         []string // each firing and resolving, as "1m15s fired Name" and its partition
}

// newHarness starts a healthy group on the topic "t", in which member i%members owns partition i.
// Without a ruleFile, the engine has the built-in rules.
func newHarness(t *testing.T, partitions, members int, ruleFile string) *harness {
	t.Helper()
	ruleSet, err := builtin.Rules(Catalogue())
	if ruleFile != "" {
		ruleSet, err = rules.Parse("test.yaml", []byte("rules:\n"+ruleFile), Catalogue())
	}
	if err != nil {
		t.Fatal(err)
	}
	w := emptyHarness(t, Config{Cluster: "c", Rules: ruleSet})
	w.sim.Commit(w.sim.AddTopic("t", partitions, 10, 100)...)
	w.sim.Emit(w.membership(members))
	w.sim.Start()
	return w
}

// emptyHarness has a group with no topics or members, and an engine that has had no step.
func emptyHarness(t *testing.T, config Config) *harness {
	w := &harness{Engine: New(config), t: t}
	w.sim = sim.New("g", w.step)
	w.sim.CommitEvery = time.Second
	w.sim.Repeats = true
	w.sim.Outsider = true // so that each test chooses when the engine hears of members
	return w
}

// membership scales the group, and gives the event that would report that.
func (w *harness) membership(members int) offsets.Event {
	w.sim.Scale(members)
	return w.sim.Membership()
}

// set replaces one partition of the topic "t".
func (w *harness) set(id int32, p sim.Partition) {
	p.Topic = "t"
	p.ID = id
	*w.sim.Partitions[id] = p
}

func commit(topic string, partition int32, offset int64) offsets.Event {
	return offsets.Event{Kind: offsets.KindCommit, Group: "g", Topic: topic, Partition: partition, Offset: offset}
}

func watermark(topic string, end int64) offsets.Event {
	return offsets.Event{Kind: offsets.KindWatermarks, Topic: topic, Watermarks: []offsets.Watermark{{End: end, Stable: end}}}
}

func source(state offsets.ShardState) offsets.Event {
	return offsets.Event{Kind: offsets.KindSource, State: state}
}

func (w *harness) step(step offsets.Step) {
	step.Events = append(step.Events, w.extra...)
	for _, t := range w.Step(step) {
		w.transitions = append(w.transitions, t)
		if t.Kind == Changed {
			continue
		}
		line := fmt.Sprint(w.sim.Now(), " ", []string{Fired: "fired", Resolved: "resolved"}[t.Kind], " ", t.Alert.Labels["alertname"])
		if partition := t.Alert.Labels["partition"]; partition != "" {
			line += "/" + partition
		}
		w.log = append(w.log, line)
	}
}

// apply gives the engine a step at the present time.
func (w *harness) apply(events ...offsets.Event) {
	w.sim.Emit(events...)
	w.sim.Flush()
}

// run lets time pass, and adds the extra events to every step.
func (w *harness) run(d time.Duration, extra ...offsets.Event) {
	w.extra = extra
	w.sim.Run(d)
	w.extra = nil
}

func (w *harness) all(change func(*sim.Partition)) {
	for _, p := range w.sim.Partitions {
		change(p)
	}
}

func stop(p *sim.Partition) {
	p.Consume = 0
	p.Uncommitted = true
}

func resume(p *sim.Partition) {
	p.Consume = 100_000
	p.Uncommitted = false
}

// expect checks the transitions since it was last called.
func (w *harness) expect(want ...string) {
	w.t.Helper()
	if !slices.Equal(w.log, want) {
		w.t.Errorf("by %v:\n got %q\nwant %q", w.sim.Now(), w.log, want)
	}
	w.log = nil
}

func (w *harness) lastAlert() Alert { return w.transitions[len(w.transitions)-1].Alert }

func (w *harness) view() GroupDetail {
	w.t.Helper()
	g, found := w.Group("g")
	if !found {
		w.t.Fatal("the group is gone")
	}
	return g
}

func (w *harness) partition(id int32) PartitionView {
	partitions := w.view().Partitions
	return partitions[slices.IndexFunc(partitions, func(p PartitionView) bool { return p.Topic == "t" && p.Partition == id })]
}

type want map[string]float64

// check compares signals to within 1%, or 0.1 of a small one.
func (w *harness) check(signals map[string]Value, wanted want) {
	w.t.Helper()
	for name, want := range wanted {
		value, listed := signals[name]
		got := value.Number
		near := !math.IsInf(want, 0) && math.Abs(got-want) <= max(0.1, math.Abs(want)/100)
		if same := near || got == want || (math.IsNaN(got) && math.IsNaN(want)); !same || !listed {
			w.t.Errorf("at %v %s is %v, want %v", w.sim.Now(), name, got, want)
		}
	}
}

func (w *harness) checkAnnotations(a Alert, want map[string]string) {
	w.t.Helper()
	for name, text := range want {
		if got := a.Annotations[name]; got != text {
			w.t.Errorf("%s:\n got %q\nwant %q", name, got, text)
		}
	}
}
