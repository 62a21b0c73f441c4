package engine_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/engine/series"
	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
	"lagwatch/offsets"
	"lagwatch/rules"
	builtin "lagwatch/rules.d"
)

// A harness plays the simulated group "g" to an engine, and notes what happens to its alerts.
type harness struct {
	*engine.Engine
	t           *testing.T
	sim         *sim.Group
	extra       []offsets.Event // added to each step of a run
	transitions []alerting.Transition
	log         []string // a line for each alert that fired or resolved, such as "1m15s fired Name/3" for partition 3
}

// newHarness starts a healthy group on the topic "t", in which member i%members owns partition i.
// Without a ruleFile, the engine has the built-in rules.
func newHarness(t *testing.T, partitions, members int, ruleFile string) *harness {
	t.Helper()
	ruleSet, err := builtin.Rules(measure.Catalogue)
	if ruleFile != "" {
		ruleSet, err = rules.Parse("test.yaml", []byte("rules:\n"+ruleFile), measure.Catalogue)
	}
	if err != nil {
		t.Fatal(err)
	}
	h := emptyHarness(t, engine.Config{Cluster: "c", Rules: ruleSet})
	h.sim.Commit(h.sim.AddTopic("t", partitions, 10, 100)...)
	h.sim.Emit(h.membership(members))
	h.sim.Start()
	return h
}

// emptyHarness has a group with no topics or members, and an engine that has had no step.
func emptyHarness(t *testing.T, config engine.Config) *harness {
	h := &harness{Engine: engine.New(config), t: t}
	h.sim = sim.New("g", h.step)
	h.sim.CommitEvery = time.Second
	h.sim.Repeats = true
	h.sim.Outsider = true // so that each test chooses when the engine hears of members
	return h
}

// membership scales the group, and gives the event that would report that.
func (h *harness) membership(members int) offsets.Event {
	h.sim.Scale(members)
	return h.sim.Membership()
}

// set replaces one partition of the topic "t".
func (h *harness) set(id int32, p sim.Partition) {
	p.Topic = "t"
	p.ID = id
	*h.sim.Partitions[id] = p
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

func (h *harness) step(step offsets.Step) {
	step.Events = append(step.Events, h.extra...)
	for _, t := range h.Step(step) {
		h.transitions = append(h.transitions, t)
		if t.Kind == alerting.Changed {
			continue
		}
		verb := []string{alerting.Fired: "fired", alerting.Resolved: "resolved"}[t.Kind]
		line := fmt.Sprint(h.sim.Now(), " ", verb, " ", t.Alert.Labels["alertname"])
		if partition := t.Alert.Labels["partition"]; partition != "" {
			line += "/" + partition
		}
		h.log = append(h.log, line)
	}
}

// apply gives the engine a step at the present time.
func (h *harness) apply(events ...offsets.Event) {
	h.sim.Emit(events...)
	h.sim.Flush()
}

// run lets time pass, and adds the extra events to every step.
func (h *harness) run(d time.Duration, extra ...offsets.Event) {
	h.extra = extra
	h.sim.Run(d)
	h.extra = nil
}

// all changes every partition.
func (h *harness) all(change func(*sim.Partition)) {
	for _, p := range h.sim.Partitions {
		change(p)
	}
}

// stop makes a partition's consumer neither consume nor commit.
func stop(p *sim.Partition) {
	p.Consume = 0
	p.Uncommitted = true
}

// resume makes a partition's consumer catch up at once, and commit.
func resume(p *sim.Partition) {
	p.Consume = 100_000
	p.Uncommitted = false
}

func consuming(rate float64) func(*sim.Partition) {
	return func(p *sim.Partition) { p.Consume = rate }
}

func producing(rate float64) func(*sim.Partition) {
	return func(p *sim.Partition) { p.Produce = rate }
}

// expect checks the transitions since it was last called.
func (h *harness) expect(want ...string) {
	h.t.Helper()
	if !slices.Equal(h.log, want) {
		h.t.Errorf("by %v:\n got %q\nwant %q", h.sim.Now(), h.log, want)
	}
	h.log = nil
}

func (h *harness) lastAlert() alerting.Alert { return h.transitions[len(h.transitions)-1].Alert }

func (h *harness) view() view.Detail {
	h.t.Helper()
	g, found := view.DetailOf(h.Engine, "g")
	if !found {
		h.t.Fatal("the group is gone")
	}
	return g
}

func (h *harness) partition(id int32) view.Partition {
	partitions := h.view().Partitions
	return partitions[slices.IndexFunc(partitions, func(p view.Partition) bool { return p.Topic == "t" && p.Partition == id })]
}

// want is the expected values of some signals, by name.
type want map[string]float64

// check compares signals to within 1%, or to within 0.1 if that is more.
func (h *harness) check(signals map[string]series.Value, wanted want) {
	h.t.Helper()
	for name, want := range wanted {
		value, listed := signals[name]
		got := value.Number
		near := !math.IsInf(want, 0) && math.Abs(got-want) <= max(0.1, math.Abs(want)/100)
		if same := near || got == want || (math.IsNaN(got) && math.IsNaN(want)); !same || !listed {
			h.t.Errorf("at %v %s is %v, want %v", h.sim.Now(), name, got, want)
		}
	}
}

func (h *harness) checkAnnotations(a alerting.Alert, want map[string]string) {
	h.t.Helper()
	for name, text := range want {
		if got := a.Annotations[name]; got != text {
			h.t.Errorf("%s:\n got %q\nwant %q", name, got, text)
		}
	}
}
