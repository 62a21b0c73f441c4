package offsets

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"lagwatch/internal/kafka/kafkatest"
)

var logTime = time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// brief gives a commit's offset, and the kind of any other event.
func brief(events []Event) []string {
	var lines []string
	for _, e := range events {
		line := e.Kind.String()
		if e.Kind == KindCommit {
			line = fmt.Sprint(e.Offset)
		}
		lines = append(lines, line)
	}
	return lines
}

func ofKind(kind Kind) func(Event) bool {
	return func(e Event) bool { return e.Kind == kind }
}

// groupsView is the state that a stream of events describes.
type groupsView map[string]*groupView

type groupView struct {
	Offsets map[string]int64 // by TOPIC:PARTITION
	Members []Member
}

func (v groupsView) group(name string) *groupView {
	if v[name] == nil {
		v[name] = &groupView{Offsets: map[string]int64{}}
	}
	return v[name]
}

func (v groupsView) apply(events []Event) {
	for _, e := range events {
		key := fmt.Sprintf("%s:%d", e.Topic, e.Partition)
		switch e.Kind {
		case KindCommit:
			v.group(e.Group).Offsets[key] = e.Offset
		case KindCommitDeleted:
			delete(v.group(e.Group).Offsets, key)
		case KindGroup:
			v.group(e.Group).Members = e.Members
		case KindGroupDeleted:
			delete(v, e.Group)
		}
	}
}

// A watcher keeps what a live source has reported.
type watcher struct {
	*Source
	t          *testing.T
	last       time.Time
	events     []Event
	groups     groupsView
	watermarks map[string]Watermark // by TOPIC:PARTITION
	states     map[int32]ShardState
}

func watch(t *testing.T, brokers ...string) *watcher {
	t.Helper()
	return watchWith(t, Config{Brokers: brokers})
}

func watchWith(t *testing.T, config Config) *watcher {
	t.Helper()
	config.Poll = 200 * time.Millisecond
	s, err := Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return &watcher{
		Source:     s,
		t:          t,
		groups:     groupsView{},
		watermarks: map[string]Watermark{},
		states:     map[int32]ShardState{},
	}
}

// until takes steps until done returns true. what names the thing awaited, should it never come.
func (w *watcher) until(what string, done func() bool) {
	w.t.Helper()
	kafkatest.Eventually(w.t, func() error {
		step := w.Take()
		if !step.At.After(w.last) {
			w.t.Fatalf("step %v follows %v", step.At, w.last)
		}
		w.last = step.At
		w.events = append(w.events, step.Events...)
		w.groups.apply(step.Events)
		for _, e := range step.Events {
			for _, watermark := range e.Watermarks {
				w.watermarks[fmt.Sprintf("%s:%d", e.Topic, watermark.Partition)] = watermark
			}
			if e.Kind == KindSource {
				w.states[e.Shard] = e.State
			}
		}
		if !done() {
			return errors.New(what)
		}
		return nil
	})
}

func (w *watcher) count(match func(Event) bool) (n int) {
	for _, e := range w.events {
		if match(e) {
			n++
		}
	}
	return n
}

func (w *watcher) saw(kind Kind) func() bool {
	return func() bool { return w.count(ofKind(kind)) > 0 }
}

func (w *watcher) committed(group, partition string, offset int64) func() bool {
	return func() bool { return w.groups.group(group).Offsets[partition] == offset }
}

func (w *watcher) allShards(state ShardState) func() bool {
	return func() bool {
		for _, s := range w.states {
			if s != state {
				return false
			}
		}
		return len(w.states) == 4
	}
}

// first waits for an event of a kind on a topic, and returns the first.
func (w *watcher) first(kind Kind, topic string) Event {
	w.t.Helper()
	matches := func(e Event) bool { return e.Kind == kind && e.Topic == topic }
	w.until(fmt.Sprint(kind, " on ", topic), func() bool { return w.count(matches) > 0 })
	return w.events[slices.IndexFunc(w.events, matches)]
}
