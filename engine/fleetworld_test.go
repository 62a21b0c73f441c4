package engine_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/diagnose/linking"
	"lagwatch/engine/measure"
	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
	"lagwatch/offsets"
	builtin "lagwatch/rules.d"
)

// A world plays many simulated groups to one engine, or to several that exchange their reports as replicas do.
type world struct {
	tb       testing.TB
	rand     *rand.Rand
	engines  []*engine.Engine
	apps     []*app
	brokers  int32
	now      time.Duration
	eachTick []func()
	cutOff   bool                        // the replicas cannot reach each other
	told     map[string][]alerting.Alert // by group: each warning or critical alert that fired or changed

	watermarks []offsets.Event
	events     [][]offsets.Event // by engine
}

// An app is one group of a world. It has three times the capacity that it needs.
type app struct {
	*sim.Group
	engine int
	hosts  map[int]string // by member; the others are on hosts of their own
	client string         // a format for its members' client ids; may be empty
	echoes bool           // it reads another app's topic
}

func newWorld(tb testing.TB, seed uint64, replicas int) *world {
	w := &world{tb: tb, rand: rand.New(rand.NewPCG(seed, 17)), brokers: 1, told: map[string][]alerting.Alert{}}
	for range replicas {
		w.engines = append(w.engines, w.newEngine())
	}
	w.events = make([][]offsets.Event, replicas)
	return w
}

func (w *world) newEngine() *engine.Engine {
	ruleSet, err := builtin.Rules(measure.Catalogue)
	if err != nil {
		w.tb.Fatal(err)
	}
	return engine.New(engine.Config{Cluster: "c", Rules: ruleSet})
}

func (w *world) add(n int) []*app {
	for range n {
		index := len(w.apps)
		a := &app{engine: index % len(w.engines), hosts: map[int]string{}}
		a.Group = sim.New(fmt.Sprintf("app-%03d", index), func(step offsets.Step) { w.collect(a, index, step.Events) })
		a.Noise = w.rand
		a.Repeats = w.rand.IntN(2) == 0
		a.CommitEvery = []time.Duration{time.Second, 5 * time.Second, 5 * time.Second}[w.rand.IntN(3)]
		rate := []float64{5, 20, 60}[w.rand.IntN(3)]
		a.AddTopic(fmt.Sprintf("topic-%03d", index), 12, rate, 3*rate)
		w.apps = append(w.apps, a)
	}
	return w.apps[len(w.apps)-n:]
}

func (w *world) collect(a *app, index int, events []offsets.Event) {
	for _, event := range events {
		if event.Kind == offsets.KindWatermarks {
			w.collectWatermarks(a, event)
			continue
		}
		for i := range event.Members {
			m := &event.Members[i]
			m.Host = fmt.Sprintf("/10.%d.%d.%d", index/250, index%250, i)
			if host, isShared := a.hosts[i]; isShared {
				m.Host = "/" + host
			}
			if a.client != "" {
				m.ClientID = fmt.Sprintf(a.client, i)
			}
		}
		w.events[a.engine] = append(w.events[a.engine], event)
	}
}

func (w *world) collectWatermarks(a *app, event offsets.Event) {
	for broker := range w.brokers {
		led := event
		led.Leader = &broker
		led.Watermarks = slices.DeleteFunc(slices.Clone(event.Watermarks), func(m offsets.Watermark) bool { return m.Partition%w.brokers != broker })
		if !a.echoes {
			w.watermarks = append(w.watermarks, led)
		}
	}
}

// start gives each app three members, and lets all run healthily for a while.
func (w *world) start(warmUp time.Duration) {
	for _, a := range w.apps {
		a.Scale(3)
		a.Commit(a.Partitions...)
		a.Start()
	}
	w.step()
	w.run(warmUp)
}

func (w *world) run(d time.Duration) {
	for range int(d / time.Second) {
		w.tick()
		w.step()
	}
}

// tick runs the apps for a second, and keeps their events for step.
func (w *world) tick() {
	w.now += time.Second
	for _, a := range w.apps {
		a.Run(time.Second)
		for _, each := range w.eachTick {
			each()
		}
	}
}

func (w *world) step() {
	for i, e := range w.engines {
		for _, t := range e.Step(offsets.Step{At: sim.Epoch.Add(w.now), Events: slices.Concat(w.watermarks, w.events[i])}) {
			if a := t.Alert; t.Kind != alerting.Resolved && a.Labels["severity"] != "info" {
				w.told[a.Group()] = append(w.told[a.Group()], a)
			}
		}
		w.events[i] = nil
	}
	w.watermarks = nil
	if len(w.engines) > 1 && w.now%(2*time.Second) == 0 {
		w.exchange()
	}
}

func (w *world) exchange() {
	reports := make([]*linking.Report, len(w.engines))
	for i, e := range w.engines {
		data, err := json.Marshal(e.Fleet.Report())
		if err == nil && !w.cutOff {
			err = json.Unmarshal(data, &reports[i])
		}
		if err != nil {
			w.tb.Fatal(err)
		}
	}
	for i, e := range w.engines {
		e.Fleet.Hear(slices.Delete(slices.Clone(reports), i, i+1))
	}
}

// restart replaces the engines with new ones, which get the firing alerts as they would be stored.
func (w *world) restart() {
	for i, old := range w.engines {
		var alerts []alerting.Alert
		data, _ := json.Marshal(slices.DeleteFunc(view.Alerts(old), func(a alerting.Alert) bool { return a.State != alerting.StateFiring }))
		if err := json.Unmarshal(data, &alerts); err != nil {
			w.tb.Fatal(err)
		}
		w.engines[i] = w.newEngine()
		w.engines[i].Restore(alerts, storedHabits(old))
	}
	for _, a := range w.apps {
		repeats := a.Repeats
		a.Repeats = true
		a.Emit(a.Membership())
		a.Commit(a.Partitions...)
		a.Start()
		a.Repeats = repeats
	}
	w.step()
}

// feed makes what one app consumes the traffic of a later one.
func (w *world) feed(from, to *app) {
	done := func() (sum float64) {
		for _, p := range from.Partitions {
			sum += p.Position
		}
		return sum
	}
	before, usual := done(), from.Partitions[0].Produce*float64(len(from.Partitions))
	rate := to.Partitions[0].Produce
	w.eachTick = append(w.eachTick, func() {
		if from.Now() > to.Now() && from.Now() == w.now && w.apps[slices.Index(w.apps, to)-1].Now() == w.now {
			for _, p := range to.Partitions {
				p.Produce = rate * (done() - before) / usual
			}
			before = done()
		}
	})
}

// readAlong makes a later app read another's topic.
func (w *world) readAlong(first, second *app) {
	second.echoes = true
	for i, p := range second.Partitions {
		*p = *first.Partitions[i]
		p.Produce = 0
	}
	w.eachTick = append(w.eachTick, func() {
		for i, p := range second.Partitions {
			p.End = first.Partitions[i].End
		}
	})
}

// slow sets the capacity for some partitions to a share of their traffic.
func slow(partitions []*sim.Partition, share float64) {
	for _, p := range partitions {
		p.Consume = share * p.Produce
	}
}

func (w *world) between(least, most float64) float64 { return least + (most-least)*w.rand.Float64() }

// firing gives the annotations of an app's critical alert as they are now.
func (w *world) firing(a *app) map[string]string {
	w.tb.Helper()
	for _, alert := range w.engines[a.engine].Firing(a.Name) {
		if alert.Labels["severity"] == "critical" {
			return alert.Annotations
		}
	}
	w.tb.Fatalf("%s is not paged for at %v", a.Name, w.now)
	return nil
}
