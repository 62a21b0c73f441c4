package engine

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"lagwatch/offsets"
	"lagwatch/rules"
	builtin "lagwatch/rules.d"
)

var dawn = time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)

// A world plays group "g" on topic "t" to an engine, a second at a time.
type world struct {
	*Engine
	t           *testing.T
	elapsed     time.Duration
	partitions  []*simulated
	commitEvery time.Duration
	cutOff      bool // nothing reaches the engine but time
	transitions []Transition
	log         []string // each firing and resolving, as "1m15s fired Name" and its partition
}

type simulated struct {
	produce, consume int64 // each second; consume is capacity
	start, end, read int64
	open             int64 // records at the end that are in an open transaction
	silent           bool  // its watermark does not answer
	mute             bool  // it is not committed
}

// newWorld starts healthy, with member i%members owning partition i. Without ruleFile,
// it has the built-in rules.
func newWorld(t *testing.T, partitions, members int, ruleFile string) *world {
	t.Helper()
	ruleSet, err := builtin.Rules(Catalogue())
	if ruleFile != "" {
		ruleSet, err = rules.Parse("test.yaml", []byte("rules:\n"+ruleFile), Catalogue())
	}
	if err != nil {
		t.Fatal(err)
	}
	w := &world{Engine: New(Config{Cluster: "c", Rules: ruleSet}), t: t, commitEvery: time.Second}
	for range partitions {
		w.partitions = append(w.partitions, &simulated{produce: 10, consume: 100})
	}
	w.apply(append(w.observe(), w.membership(members), offsets.Event{Kind: offsets.KindReady})...)
	return w
}

func (w *world) membership(n int) offsets.Event {
	e := offsets.Event{Kind: offsets.KindGroup, Group: "g"}
	for i := range n {
		m := offsets.Member{ID: fmt.Sprint("m", i), ClientID: fmt.Sprint("client-", i), Host: fmt.Sprint("/192.0.2.", i), Assigned: map[string][]int32{}}
		for p := i; p < len(w.partitions); p += n {
			m.Assigned["t"] = append(m.Assigned["t"], int32(p))
		}
		e.Members = append(e.Members, m)
	}
	return e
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

func (w *world) observe() []offsets.Event {
	var events []offsets.Event
	marks := offsets.Event{Kind: offsets.KindWatermarks, Topic: "t"}
	for i, p := range w.partitions {
		if !p.mute && w.elapsed%w.commitEvery == 0 {
			events = append(events, commit("t", int32(i), p.read))
		}
		if !p.silent && w.elapsed%offsets.DefaultPoll == 0 {
			marks.Watermarks = append(marks.Watermarks, offsets.Watermark{Partition: int32(i), Start: p.start, End: p.end, Stable: p.end - p.open})
		}
	}
	if len(marks.Watermarks) > 0 {
		events = append(events, marks)
	}
	return events
}

// apply gives the engine a step at the present time.
func (w *world) apply(events ...offsets.Event) {
	for _, t := range w.Step(offsets.Step{At: dawn.Add(w.elapsed), Events: events}) {
		line := fmt.Sprint(w.elapsed, " ", []string{"fired", "changed", "resolved"}[t.Kind], " ", t.Alert.Labels["alertname"])
		if partition := t.Alert.Labels["partition"]; partition != "" {
			line += "/" + partition
		}
		w.transitions = append(w.transitions, t)
		if t.Kind != Changed {
			w.log = append(w.log, line)
		}
	}
}

// run lets time pass. also is added to every step.
func (w *world) run(d time.Duration, also ...offsets.Event) {
	for end := w.elapsed + d; w.elapsed < end; {
		w.elapsed += time.Second
		for _, p := range w.partitions {
			p.end += p.produce
			if p.open > 0 {
				p.open += p.produce
			}
			if p.consume > 0 {
				p.read = max(p.read, min(p.end-p.open, max(p.read, p.start)+p.consume))
			}
		}
		if w.cutOff {
			w.apply()
		} else {
			w.apply(append(w.observe(), also...)...)
		}
	}
}

func (w *world) all(change func(*simulated)) {
	for _, p := range w.partitions {
		change(p)
	}
}

func stop(p *simulated) {
	p.consume = 0
	p.mute = true
}
func resume(p *simulated) {
	p.consume = 100_000
	p.mute = false
}

// expect checks the transitions since it was last called.
func (w *world) expect(want ...string) {
	w.t.Helper()
	if !slices.Equal(w.log, want) {
		w.t.Errorf("by %v:\n got %q\nwant %q", w.elapsed, w.log, want)
	}
	w.log = nil
}

func (w *world) lastAlert() Alert { return w.transitions[len(w.transitions)-1].Alert }

func (w *world) view() GroupDetail {
	w.t.Helper()
	g, found := w.Group("g")
	if !found {
		w.t.Fatal("the group is gone")
	}
	return g
}

func (w *world) partition(id int32) PartitionView {
	partitions := w.view().Partitions
	return partitions[slices.IndexFunc(partitions, func(p PartitionView) bool { return p.Topic == "t" && p.Partition == id })]
}

type want map[string]float64

// check compares signals to within 1%, or 0.1 of a small one.
func (w *world) check(signals map[string]Value, wanted want) {
	w.t.Helper()
	for name, want := range wanted {
		value, listed := signals[name]
		got := value.Number
		near := !math.IsInf(want, 0) && math.Abs(got-want) <= max(0.1, math.Abs(want)/100)
		if same := near || got == want || (math.IsNaN(got) && math.IsNaN(want)); !same || !listed {
			w.t.Errorf("at %v %s is %v, want %v", w.elapsed, name, got, want)
		}
	}
}

func (w *world) checkAnnotations(a Alert, want map[string]string) {
	w.t.Helper()
	for name, text := range want {
		if got := a.Annotations[name]; got != text {
			w.t.Errorf("%s:\n got %q\nwant %q", name, got, text)
		}
	}
}
