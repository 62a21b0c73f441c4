package dispatch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers"
	"lagwatch/notifiers/incident"
	"lagwatch/notifiers/policy"
	"lagwatch/notifiers/silence"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// A world is what outlasts a process: the cluster, the disk and the receivers.
type world struct {
	t *testing.T

	mu      sync.Mutex
	random  *rand.Rand
	disk    store.Changes
	full    bool
	failing map[string]error
	heard   map[string][]notifiers.Message // by receiver and group
	lagging map[string]bool
	crashIn int // how many more writes and deliveries the process survives; 0 for no limit
	crashes int
}

// A process has no effect on the world once it is dead, which is all that kill -9 means.
type process struct {
	*world
	*Dispatcher
	loop *pipeline.Loop
	dead bool
}

var errDead = errors.New("the process is dead")

// survives counts one effect on the world, and reports whether the process lives to have it. The caller holds the lock.
func (p *process) survives() bool {
	if !p.dead && p.crashIn > 0 {
		p.crashIn--
		if p.crashIn == 0 {
			p.dead = true
			p.crashes++
		}
	}
	return !p.dead
}

type processDisk struct{ *process }

func (d processDisk) Close() error { return nil }

func (d processDisk) Write(changes store.Changes) error {
	runtime.Gosched()
	d.world.mu.Lock()
	defer d.world.mu.Unlock()
	if !d.survives() {
		return errDead
	} else if d.full {
		return errors.New("no space left on device")
	}
	maps.Copy(d.disk, changes)
	maps.DeleteFunc(d.disk, func(_ store.Key, value []byte) bool { return value == nil })
	return nil
}

func (p *process) Notify(_ context.Context, _ notifiers.Gate, m notifiers.Message) error {
	p.world.mu.Lock()
	defer p.world.mu.Unlock()
	if !p.survives() {
		return errDead
	} else if err := p.world.failing[m.Receiver]; err != nil {
		return err
	}
	p.heard[m.Receiver+" "+m.Group] = append(p.heard[m.Receiver+" "+m.Group], m)
	return nil
}

func newWorld(t *testing.T, seed uint64) *world {
	return &world{
		t: t, random: rand.New(rand.NewPCG(seed, 1)), disk: store.Changes{}, failing: map[string]error{},
		heard: map[string][]notifiers.Message{}, lagging: map[string]bool{},
	}
}

func (w *world) start() *process {
	w.t.Helper()
	w.mu.Lock()
	state := maps.Clone(w.disk)
	w.mu.Unlock()
	p, log := &process{world: w}, slog.New(slog.DiscardHandler)
	ruleSet, err := rules.Parse("test.yaml", []byte("rules: [{alert: Lag, expr: lag > 0}]"), measure.Catalogue)
	if err == nil {
		p.Dispatcher, err = New(store.New(processDisk{p}, log), state, "", log)
	}
	if err == nil {
		err = p.Configure(policy.Routing{Receivers: []string{"chat", "pager"}}, map[string]notifiers.Receiver{"chat": {Notifier: p}, "pager": {Notifier: p}}, nil)
	}
	if err == nil {
		p.loop, err = p.NewLoop(engine.Config{Cluster: "c", Rules: ruleSet})
	}
	if err != nil {
		w.t.Fatal(err)
	}
	return p
}

// step shows the process the whole cluster as it is, a second later.
func (p *process) step() {
	time.Sleep(time.Second)
	events := []offsets.Event{
		{Kind: offsets.KindReady},
		{Kind: offsets.KindWatermarks, Topic: "t", Watermarks: []offsets.Watermark{{End: 1, Stable: 1}}},
	}
	for group, lags := range p.lagging {
		commit := offsets.Event{Kind: offsets.KindCommit, Group: group, Topic: "t", Offset: 1}
		if lags {
			commit.Offset = 0
		}
		events = append(events, commit)
	}
	p.loop.Step(offsets.Step{At: time.Now().UTC(), Events: events})
	synctest.Wait()
}

func (p *process) steps(n int) {
	for range n {
		p.step()
	}
}

func (p *process) kill() {
	p.world.mu.Lock()
	p.dead = true
	p.world.mu.Unlock()
	_ = p.Close() // only to end its goroutines
}

func (w *world) change(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) reasons(receiver, group string) (reasons []notifiers.Reason) {
	w.change(func() {
		for _, m := range w.heard[receiver+" "+group] {
			reasons = append(reasons, m.Reason)
		}
	})
	return reasons
}

func TestCrashesAndFailingReceiversLoseNoOpeningAndNoResolve(t *testing.T) {
	const incidents = 1200
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		p := w.start()
		ends, opened := map[string]int{}, 0 // the steps that each open incident has left
		failedAt, couldBePaged := map[string]time.Time{}, map[string]int{}
		for opened < incidents || len(ends) > 0 {
			w.change(func() {
				for range min(w.random.IntN(5), incidents-opened) {
					group := fmt.Sprint(opened)
					w.lagging[group] = true
					ends[group] = 1 + w.random.IntN(90)
					opened++
				}
				if receiver := []string{"chat", "pager"}[w.random.IntN(2)]; w.random.IntN(15) == 0 {
					w.failing[receiver] = []error{nil, nil, errors.New("connection refused")}[w.random.IntN(3)]
				}
				for receiver, err := range w.failing {
					if err != nil {
						failedAt[receiver] = time.Now()
					}
				}
				if w.crashIn == 0 {
					w.crashIn = 1 + w.random.IntN(200)
				}
			})
			p.step()
			if p.dead {
				p.kill()
				p = w.start()
				continue // an incident that no process lived to see is no incident
			}
			for group := range ends {
				for _, receiver := range []string{"chat", "pager"} {
					if time.Since(failedAt[receiver]) > 80*time.Second { // which is the longest wait for a retry
						couldBePaged[receiver+" "+group]++
					}
				}
				ends[group]--
				if ends[group] == 0 {
					delete(ends, group)
					w.lagging[group] = false
					if len(group)%2 == 0 { // some are deleted, and some recover
						delete(w.lagging, group)
						deleted := offsets.Event{Kind: offsets.KindGroupDeleted, Group: group}
						p.loop.Step(offsets.Step{At: time.Now().UTC(), Events: []offsets.Event{deleted}})
					}
				}
			}
		}
		w.change(func() {
			w.crashIn = 0
			w.failing = nil
		})
		p.kill()
		p = w.start()
		p.steps(90)
		p.kill()

		repeats := 0
		for _, receiver := range []string{"chat", "pager"} {
			for i := range incidents {
				reasons := w.reasons(receiver, fmt.Sprint(i))
				repeats += max(0, len(reasons)-2)
				isPaged := len(reasons) > 1 && reasons[0] == notifiers.Opened
				if (!isPaged && couldBePaged[receiver+" "+fmt.Sprint(i)] > 0) || len(reasons) == 0 || reasons[len(reasons)-1] != notifiers.Closed {
					t.Errorf("%s heard of %d: %q", receiver, i, reasons)
				}
			}
		}
		left := slices.DeleteFunc(slices.Collect(maps.Keys(w.disk)), func(key store.Key) bool { return key.Kind == store.KindHabit })
		t.Logf("%d crashes, and %d messages repeated", w.crashes, repeats)
		if w.crashes < 30 || repeats > 2*w.crashes || len(left) > 0 {
			t.Errorf("left in the store: %q", left)
		}
	})
}

func TestARestartRepeatsNothingAndResolvesWhatRecovered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.lagging = map[string]bool{"stays": true, "recovers": true, "silenced": false}
		p := w.start()
		var matcher silence.Matcher
		_ = matcher.UnmarshalText([]byte("group=silenced"))
		_, err := p.AddSilence(silence.Silence{
			Matchers: []silence.Matcher{matcher}, StartsAt: time.Now(), EndsAt: time.Now().Add(time.Hour), Author: "a", Reason: "r",
		})
		must(t, err)
		p.steps(3)
		p.kill()

		w.lagging["recovers"] = false
		w.lagging["silenced"] = true
		p = w.start()
		p.steps(10)
		p.kill()
		for group, want := range map[string]string{
			"stays":    "[first notification]",
			"recovers": "[first notification all alerts resolved]",
			"silenced": "[]",
		} {
			if got := fmt.Sprint(w.reasons("pager", group)); got != want {
				t.Errorf("%s: %s", group, got)
			}
		}
	})
}

func TestAFullDiskStopsNoPageAndCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.full = true
		w.lagging["g"] = true
		p := w.start()
		p.steps(3)
		if len(w.reasons("pager", "g")) != 1 || p.StoreErr() == nil {
			t.Errorf("%q, %v", w.reasons("pager", "g"), p.StoreErr())
		}
		w.change(func() { w.full = false })
		p.steps(10)
		p.kill()
		p = w.start()
		p.steps(3)
		if len(w.reasons("pager", "g")) != 1 || p.StoreErr() != nil {
			t.Errorf("%q, %v", w.reasons("pager", "g"), p.StoreErr())
		}
		p.kill()
	})
}

func TestALastingFailureIsToldThroughTheOtherReceivers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.failing["pager"] = errors.New("connection refused")
		w.lagging["g"] = true
		p := w.start()
		p.steps(70)
		p.kill()
		p = w.start()
		p.steps(90) // past the change of its cause, which would otherwise race with the next retry
		w.change(func() { w.failing = nil })
		p.steps(120)
		p.kill()
		got := fmt.Sprint(w.reasons("chat", ""), w.reasons("pager", ""), w.reasons("pager", "g"))
		if got != "[first notification all alerts resolved] [] [first notification]" {
			t.Error(got)
		}
		a := w.heard["chat "][0].Alerts[0]
		if a.Labels["receiver"] != "pager" || a.Annotations["description"] != "connection refused. It has 1 incident waiting." {
			t.Errorf("%+v", a)
		}
	})
}

func TestAReceiverThatStaysRemovedIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.lagging = map[string]bool{"heard": true}
		p := w.start()
		p.steps(3)
		p.Notes("pager").Set(notifiers.Subject{Cluster: "c", Group: "heard"}.Note(""), []byte("thread"))
		w.change(func() { w.failing["pager"] = errors.New("connection refused") })
		w.lagging["waits"] = true
		p.steps(3)
		must(t, p.Configure(policy.Routing{Receivers: []string{"chat"}}, map[string]notifiers.Receiver{"chat": {Notifier: p}}, nil))
		w.lagging = map[string]bool{"heard": false, "waits": false}
		p.steps(3)
		time.Sleep(incident.AbsenceLimit)
		p.steps(60)
		p.kill()

		left := slices.DeleteFunc(slices.Collect(maps.Keys(w.disk)), func(key store.Key) bool { return key.Kind == store.KindHabit })
		if len(left) > 0 || len(p.outboxes) != 1 {
			t.Errorf("%d outboxes are left, and in the store %q", len(p.outboxes), left)
		}
	})
}

func TestSilencesHaveALimitOnTheCostOfAllTheirPatterns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newWorld(t, 1).start()
		defer p.kill()
		s := silence.Silence{Matchers: make([]silence.Matcher, 1), StartsAt: time.Now(), EndsAt: time.Now().Add(time.Hour), Author: "a", Reason: "r"}
		must(t, s.Matchers[0].UnmarshalText([]byte("group=~.{1,500}")))
		var err error
		for err == nil {
			_, err = p.AddSilence(s)
		}
		if len(p.Silences()) != 9 {
			t.Errorf("after %d silences: %v", len(p.Silences()), err)
		}
	})
}
