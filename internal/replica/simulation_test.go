package replica

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers/silence"
)

// The simulation runs the real engine, incidents, store, outboxes, webhooks and replicas on a fake clock, through
// faults, edits of the config and storms that a seed chooses. It holds them to what a receiver may believe:
//
//   - Once the faults end, what each receiver last heard of each group is the truth, and each page is closed under its own key.
//   - No page is closed while its records wait, and no storm while one of its groups is still behind.
//   - No group is sent as firing while it is silenced, or paged for once it is well.
//   - Each message has its incident's id, and no edit gives an incident another id or a second page.
//   - A storm is one page for a receiver that hears of storms, and no other page waits behind it.
//   - Nothing is sent without a lease, and a write that arrives after one has ended changes nothing.
//   - Only a message that was in flight is repeated.
//
// The seed fixes the faults, but not the order of goroutines, so a failure may need -count to show again.

var (
	simSeeds     = flag.Uint64("seeds", 200, "how many stories the simulation plays")
	simFirstSeed = flag.Uint64("first-seed", 0, "the first of them")
	simVerbose   = flag.Bool("logs", false, "show the simulated processes' logs")
)

var simGroups = []string{"a", "b", "c", "d", "e", "f", "g", "h"} // two on each shard

// A simWorld is all that outlasts a process.
type simWorld struct {
	t          *testing.T
	seed       uint64
	random     *rand.Rand // only the test's own goroutine uses it
	beganAt    time.Time
	writeTime  time.Duration
	kafka      *simKafka
	machines   []*simMachine
	receivers  []*simReceiver
	groups     []string // simGroups, and those of a storm
	background sync.WaitGroup

	mu          sync.Mutex
	lag         map[string]int64     // by group: 1 fires W, and 2 fires C too
	caughtUpAt  map[string]time.Time // when each group's lag last went, or fell
	wellAt      map[string]time.Time // when it last went
	config      simConfig
	kafkaDown   bool
	diskFault   string    // "is full", "hangs" or empty; it holds for the state topic too
	diskFaultAt time.Time // when that began or ended
	started     int
	story       []storyLine
	failure     *storyLine
}

type storyLine struct{ group, text string }

func TestWhatAReceiverMayBelieve(t *testing.T) {
	for seed := *simFirstSeed; seed < *simFirstSeed+*simSeeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { newSimWorld(t, seed).play() })
		})
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func newSimWorld(t *testing.T, seed uint64) *simWorld {
	random := rand.New(rand.NewPCG(seed, 16))
	w := &simWorld{
		t: t, seed: seed, random: random, beganAt: time.Now(), kafka: newSimKafka(),
		writeTime: pick(random, 0, 2*time.Millisecond, 30*time.Millisecond),
		lag:       map[string]int64{}, caughtUpAt: map[string]time.Time{}, wellAt: map[string]time.Time{},
		groups: simGroups, config: simConfig{cluster: "c"},
	}
	for _, name := range []string{"x", "y", "z"}[:pick(random, 1, 2, 2, 3)] {
		w.machines = append(w.machines, &simMachine{name: name, disk: store.Changes{}})
	}
	names := []string{"chat", "pager"}
	if random.IntN(3) == 0 {
		names = append(names, "red/pager", "blue/pager")
		w.config.owner = "red"
	}
	for _, name := range names {
		w.receivers = append(w.receivers, &simReceiver{
			name: name, answer: accepted, hearsStorms: name != "pager",
			believes: map[string]belief{}, pages: map[string]*hearing{}, heard: map[string][]*hearing{},
			perMinute: pick(random, 0, 0, 60, 10), answerTime: pick(random, 0, 5*time.Millisecond, 300*time.Millisecond, 3*time.Second),
		})
	}
	if random.IntN(5) == 0 {
		w.groups = slices.Concat(simGroups, stormGroups())
	}
	return w
}

func (w *simWorld) play() {
	for _, m := range w.machines {
		w.start(m)
	}
	if len(w.groups) > len(simGroups) {
		w.raiseStorm()
	}
	w.pass(5 * time.Second)
	for range 3 + w.random.IntN(4) {
		w.fault()
	}

	w.change(func() {
		w.tell("", "the faults end")
		for _, r := range w.receivers {
			r.answer = accepted
		}
	})
	w.awaitTruth()

	// What is stored must be true too: a restart says nothing, with the topic as it is and once it is compacted.
	w.restartAll(func() {})
	if !w.isAlone() {
		w.restartAll(w.kafka.compact)
	}
	w.change(func() {
		for _, group := range w.groups {
			w.setLag(group, 0)
		}
	})
	w.awaitTruth()
	for _, m := range w.machines {
		m.process.stop()
	}
	w.background.Wait()
	time.Sleep(time.Minute) // for the requests that are still waiting for their deadlines
	w.report()
}

// fault plays one, and may start others inside it.
func (w *simWorld) fault() {
	m, r := pick(w.random, w.machines...), pick(w.random, w.receivers...)
	lasts := pick(w.random, time.Second, 6*time.Second, 9*time.Second, 15*time.Second, 40*time.Second, 70*time.Second)
	switch w.random.IntN(16) {
	case 0, 1:
		w.strike(m, "is killed", m.process.kill, lasts)
		w.replace(m)
	case 2, 3:
		w.strike(m, "is paused", m.process.pause, lasts)
		w.act(m.name+" goes on", m.process.resume)
	case 4:
		w.act(m.name+" is stopped", func() {})
		m.process.stop()
		w.act(m.name+" has stopped", m.process.kill)
		w.pass(lasts)
		w.start(m)
	case 5:
		w.during(m.name+" is cut off", lasts, func(isOn bool) {
			m.cutOff = isOn
			w.noteFault(m.process)
		})
	case 6:
		w.during("Kafka is down", lasts, func(isOn bool) {
			w.kafkaDown = isOn
			w.kafka.restart()
			w.troubleAll()
		})
	case 7:
		// A crash while nothing can be saved is a stated limit, so the store gets time to catch up.
		fault := pick(w.random, "is full", "hangs")
		w.during("the disk "+fault, lasts, func(isOn bool) {
			w.diskFault = map[bool]string{true: fault}[isOn]
			w.diskFaultAt = time.Now()
			w.troubleAll()
		})
		w.pass(8 * time.Second)
	case 8:
		w.silence(m, lasts)
	case 9:
		w.reload(r.name+" leaves the config", func() { r.removed = true })
		w.fault()
		w.reload(r.name+" is put back", func() { r.removed = false })
	case 10, 11, 12:
		w.edit(r)
	case 13:
		w.renameCluster()
	default:
		answer := pick(w.random, "", "503 Busy", "404 Not Found", "429 Too Many Requests\r\nRetry-After: 3600")
		w.act(fmt.Sprintf("%s answers %q", r.name, answer), func() { r.answer = answer })
		w.pass(lasts)
		w.fault()
		w.act(r.name+" is mended", func() { r.answer = accepted })
	}
	w.pass(time.Duration(w.random.IntN(15_000)) * time.Millisecond)
}

func (w *simWorld) troubleAll() {
	for _, m := range w.machines {
		w.noteFault(m.process)
	}
}

// strike kills or pauses a process at one of its next effects.
func (w *simWorld) strike(m *simMachine, what string, harm func(), lasts time.Duration) {
	p := m.process
	once := sync.OnceFunc(func() {
		w.tell("", "%s %s", p.id, what)
		harm()
	})
	w.change(func() {
		p.fuse = 1 + w.random.IntN(12)
		p.onFuse = once
	})
	w.shake(len(simGroups))
	time.Sleep(3 * time.Second)
	w.change(once)
	w.pass(lasts)
}

func (w *simWorld) replace(m *simMachine) {
	w.background.Go(m.process.stop)
	w.act(m.name+" starts again", func() {})
	w.start(m)
}

func (w *simWorld) during(what string, lasts time.Duration, set func(isOn bool)) {
	w.act(what, func() { set(true) })
	w.pass(lasts)
	w.act("no longer: "+what, func() { set(false) })
}

func (w *simWorld) silence(m *simMachine, lasts time.Duration) {
	groups := strings.Join(simGroups[w.random.IntN(5):][:4], "|")
	var matcher silence.Matcher
	w.must(matcher.UnmarshalText([]byte("group=~" + groups)))
	w.act(fmt.Sprint(groups, " are silenced for ", 2*lasts), func() {})
	_, err := m.process.dispatcher.AddSilence(silence.Silence{
		Matchers: []silence.Matcher{matcher}, StartsAt: time.Now(), EndsAt: time.Now().Add(2 * lasts), Author: "a", Reason: "r",
	})
	w.must(err)
}

// pass lets time pass, while groups fall behind and catch up.
func (w *simWorld) pass(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		time.Sleep(min(time.Until(end), time.Duration(w.random.IntN(20_000))*time.Millisecond))
		w.shake(pick(w.random, 0, 1, 1, 3))
	}
}

func (w *simWorld) shake(groups int) {
	w.change(func() {
		for _, i := range w.random.Perm(len(simGroups))[:groups] {
			group, lag := simGroups[i], int64(0)
			if w.lag[group] == 0 || w.random.IntN(4) == 0 {
				lag = pick[int64](w.random, 1, 2)
			}
			w.setLag(group, lag)
		}
		if rest := w.groups[len(simGroups):]; len(rest) > 0 && groups > 1 {
			for _, group := range rest[:w.random.IntN(len(rest)+1)] {
				w.setLag(group, 0)
			}
		}
	})
}

// setLag is called under the lock.
func (w *simWorld) setLag(group string, lag int64) {
	if lag == w.lag[group] {
		return
	}
	if lag < w.lag[group] {
		w.caughtUpAt[group] = time.Now()
	}
	if lag == 0 {
		w.wellAt[group] = time.Now()
	}
	w.lag[group] = lag
	w.tell(group, "%s has a lag of %d", group, lag)
}

// awaitTruth allows for the five minutes between two tries after a refusal, and the ten for which the resolve of
// a flapping incident is held.
func (w *simWorld) awaitTruth() {
	endedAt, trueSince := time.Now(), time.Now()
	for time.Since(trueSince) < 30*time.Second && !w.hasFailed() {
		time.Sleep(5 * time.Second)
		w.change(func() {
			for _, r := range w.receivers {
				for group, mistake := range r.mistakes(w) {
					trueSince = time.Now()
					if time.Since(endedAt) > mistake.allowed {
						w.fail(group, "%s %s", r.name, mistake.text)
					}
				}
			}
		})
	}
}

func (w *simWorld) restartAll(meanwhile func()) {
	w.act("all are restarted", func() {})
	var stopping sync.WaitGroup
	for _, m := range w.machines {
		stopping.Go(m.process.stop)
	}
	stopping.Wait()
	for _, m := range w.machines {
		w.change(m.process.kill)
	}
	meanwhile()
	for _, m := range w.machines {
		w.start(m)
	}
	w.awaitTruth()
}

func (w *simWorld) isAlone() bool { return len(w.machines) == 1 }

func (w *simWorld) storeFault() (fault string) {
	w.change(func() { fault = w.diskFault })
	return fault
}

func (w *simWorld) change(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *simWorld) act(what string, f func()) {
	w.change(func() {
		w.tell("", "%s", what)
		f()
	})
}

func (w *simWorld) must(err error) {
	if err != nil {
		w.t.Error(err)
	}
}

// tell adds a line to the story, about one group or about all. It is called under the lock, as fail is.
func (w *simWorld) tell(group, format string, args ...any) {
	if w.failure == nil {
		at := time.Since(w.beganAt).Round(time.Millisecond)
		w.story = append(w.story, storyLine{group, fmt.Sprintf("%10v  ", at) + fmt.Sprintf(format, args...)})
	}
}

func (w *simWorld) fail(group, format string, args ...any) {
	if w.failure == nil {
		w.failure = &storyLine{group, fmt.Sprintf(format, args...)}
	}
}

func (w *simWorld) hasFailed() (failed bool) {
	w.change(func() { failed = w.failure != nil })
	return failed
}

// report prints the first failure, with the end of its group's story.
func (w *simWorld) report() {
	if w.failure == nil {
		return
	}
	story := slices.DeleteFunc(w.story, func(l storyLine) bool {
		return l.group != "" && l.group != w.failure.group && !alerting.IsStorm(l.group)
	})
	var text strings.Builder
	for _, line := range story[max(0, len(story)-40):] {
		fmt.Fprintln(&text, line.text)
	}
	w.t.Errorf("%s\nPlay it again with -first-seed %d -seeds 1. With %d processes, this happened:\n%s", w.failure.text, w.seed, len(w.machines), &text)
}
