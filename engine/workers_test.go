package engine_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
	"lagwatch/offsets"
)

// troubledFleet plays three minutes of 1,500 groups. Some stall, read only part of a topic, lose their members or go away.
// It returns all that the engine said, as lines of JSON.
func troubledFleet(t *testing.T, workers int) (lines []string) {
	const groups, partitions = 1500, 3
	f := newFleet(t, groups, partitions, `{alert: Skewed, scope: partition, expr: "skew > 5 && max_over(lag, 30s) > 500",
		annotations: {description: "{{ .lag }} on {{ .partition }}"}}`)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(workers))
	say := func(v any) {
		line, err := json.Marshal(v)
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, string(line))
	}

	for second := int64(2); second <= 180; second += 2 {
		events := f.poll(10*second, 2)
		random := rand.New(rand.NewPCG(1, 2)) // each group has the same fate in every round
		for g, name := range f.names {
			topic, fate := f.topics[g/100], random.IntN(60)
			isTroubled := second > 30 && second < 130
			members := []offsets.Member{{ID: name, Host: fmt.Sprint("host-", fate), Assigned: map[string][]int32{topic: {0, 1}}}}
			switch {
			case second == 2:
				events = append(events, offsets.Event{Kind: offsets.KindGroup, Group: name, Members: members})
			case second == 32 && fate == 0:
				events = append(events, offsets.Event{Kind: offsets.KindGroup, Group: name})
			case second == 120 && fate == 1:
				events = append(events, offsets.Event{Kind: offsets.KindGroupDeleted, Group: name})
			}
			for p := range int32(partitions) {
				isStuck := isTroubled && (fate < 3 || (fate == 3 && p == 0))
				if isUnread := fate == 4 && p == 2; !isStuck && !isUnread {
					events = append(events, offsets.Event{Kind: offsets.KindCommit, Group: name, Topic: topic, Partition: p, Offset: 10*second - 5})
				}
			}
		}
		for _, transition := range f.Step(offsets.Step{At: sim.Epoch.Add(time.Duration(second) * time.Second), Events: events}) {
			say(transition)
		}
		due, _ := f.Due()
		say([]any{due, f.Stats()})
	}

	habits := f.Memory.Take()
	for _, name := range slices.Sorted(maps.Keys(habits)) {
		view, _ := view.GlanceAt(f.Engine, name)
		say([]any{habits[name], view})
	}
	if f.Workers() != workers {
		t.Errorf("it had %d workers, and not %d", f.Workers(), workers)
	}
	return lines
}

func TestAnyNumberOfWorkersGivesTheSameResults(t *testing.T) {
	alone := troubledFleet(t, 1)
	for _, want := range []string{"ConsumerStalled", "PartitionLagging", "Skewed", "no_members", "unassigned", `"origin"`} {
		if !slices.ContainsFunc(alone, func(line string) bool { return strings.Contains(line, want) }) {
			t.Errorf("the story has no %s", want)
		}
	}
	together := troubledFleet(t, 3)
	if len(together) != len(alone) {
		t.Fatalf("%d lines alone, and %d together", len(alone), len(together))
	}
	for i := range alone {
		if together[i] != alone[i] {
			t.Fatalf("alone:\n%s\ntogether:\n%s", alone[i], together[i])
		}
	}
}

// BenchmarkCores judges groups that all have lag. Run it with -cpu 1,2.
func BenchmarkCores(b *testing.B) {
	for _, groups := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(groups, "groups"), func(b *testing.B) {
			f := newFleet(b, groups, 10, "")
			for range 5 {
				f.round(groups)
			}
			f.Step(offsets.Step{At: f.Now(), Events: f.poll(100*f.rounds+50, 1)})
			b.ResetTimer()
			for range b.N {
				f.Step(offsets.Step{At: f.Now().Add(time.Microsecond), Events: f.poll(100*f.rounds+50, 0)})
			}
		})
	}
}
