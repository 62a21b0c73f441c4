package engine_test

import (
	"fmt"
	"math"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
	"lagwatch/offsets"
	"lagwatch/rules"
	builtin "lagwatch/rules.d"
)

// A fleet is an engine with many healthy groups, a hundred to a topic. Each commits all its partitions once a round.
type fleet struct {
	*engine.Engine
	names, topics []string
	partitions    int32
	rounds        int64
	events        []offsets.Event
}

func newFleet(tb testing.TB, groups int, partitions int32, moreRules string) *fleet {
	ruleSet, err := builtin.Rules(measure.Catalogue)
	more, moreErr := rules.Parse("more.yaml", []byte("rules: ["+moreRules+"]"), measure.Catalogue)
	if err != nil || moreErr != nil {
		tb.Fatal(err, moreErr)
	}
	f := &fleet{Engine: engine.New(engine.Config{Rules: append(ruleSet, more...)}), partitions: partitions}
	for g := range groups {
		f.names = append(f.names, fmt.Sprint("group-", g))
		if g%100 == 0 {
			f.topics = append(f.topics, fmt.Sprint("topic-", g/100))
		}
	}
	f.Step(offsets.Step{At: sim.Epoch, Events: []offsets.Event{{Kind: offsets.KindReady}}})
	return f
}

// round lets 5 s pass, in which every partition is committed once. Each step holds perStep of those commits.
func (f *fleet) round(perStep int) (transitions int) {
	began := sim.Epoch.Add(time.Duration(f.rounds) * 5 * time.Second)
	total := len(f.names) * int(f.partitions)
	f.rounds++
	marks := make([]offsets.Watermark, f.partitions)
	for p := range marks {
		marks[p] = offsets.Watermark{Partition: int32(p), End: 100 * f.rounds, Stable: 100 * f.rounds}
	}
	for _, topic := range f.topics {
		f.events = append(f.events, offsets.Event{Kind: offsets.KindWatermarks, Topic: topic, Watermarks: marks})
	}
	for i := range total {
		g := i / int(f.partitions)
		f.events = append(f.events, offsets.Event{
			Kind:      offsets.KindCommit,
			Group:     f.names[g],
			Topic:     f.topics[g/100],
			Partition: int32(i) % f.partitions,
			Offset:    100 * f.rounds,
		})
		if (i+1)%perStep == 0 || i+1 == total {
			at := began.Add(5 * time.Second * time.Duration(i+1) / time.Duration(total))
			transitions += len(f.Step(offsets.Step{At: at, Events: f.events}))
			f.events = f.events[:0]
		}
	}
	return transitions
}

func liveMB() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc) / (1 << 20)
}

func TestTheTotalChartIsTheSumOfTheGroups(t *testing.T) {
	f := newFleet(t, 150, 2, "")
	for range 4*series.ChartPoints + 30 {
		f.round(100)
	}
	all, each := series.NewLines(f.Now()), series.NewLines(f.Now())
	f.Cluster.AddChartsTo(all)
	for _, name := range f.names {
		f.Cluster.AddChartTo(each, name)
	}
	if !reflect.DeepEqual(all.Lag, each.Lag) || all.Lag[0].Number == 0 || math.Abs(all.ProduceRate[100].Number-300*20) > 30 {
		t.Errorf("all:\n%v\neach:\n%v", all, each)
	}
}

func TestMemoryIsGivenBackAfterChurn(t *testing.T) {
	f := newFleet(t, 100, 10, "")
	f.round(100)
	before := liveMB()
	for wave := range 10 {
		for _, kind := range []offsets.Kind{offsets.KindCommit, offsets.KindGroupDeleted} {
			events := make([]offsets.Event, 10_000)
			for i := range events {
				events[i] = offsets.Event{Kind: kind, Group: fmt.Sprint(wave, "-", i), Topic: f.topics[0]}
			}
			f.Step(offsets.Step{At: f.Now(), Events: events})
		}
	}
	grown := liveMB() - before
	if grown > 1.5 || f.Stats().Partitions != 1000 || len(f.Cluster.Topics[f.topics[0]].Readers) != 100 {
		t.Errorf("%.1f MB more, with %+v", grown, f.Stats())
	}
}

func TestADayGrowsNothing(t *testing.T) {
	f := newFleet(t, 20, 2, "")
	for range 2 * 720 {
		f.round(40)
	}
	before := liveMB()
	for range 24 * 720 {
		f.round(40)
	}
	if grown := liveMB() - before; grown > 0.05 || f.Stats().Firing > 0 {
		t.Errorf("%.2f MB more, with %+v", grown, f.Stats())
	}
}

func TestAFullModelKeepsWhatItWatchesAndCountsTheRest(t *testing.T) {
	f := newFleet(t, 10, 10, "")
	f.round(100)
	f.Cluster.PositionCount = model.MaxPositions
	f.names = append(f.names, "late")
	f.round(100)
	watched, _ := view.DetailOf(f.Engine, f.names[0])
	late, _ := view.DetailOf(f.Engine, "late")
	if f.Stats().Dropped != 10 || len(late.Partitions) > 0 || *watched.Partitions[0].Offset != 200 {
		t.Errorf("%+v, with %+v", f.Stats(), watched)
	}
}

func TestReleasedGroupsLeaveWithoutResolvingAndAdoptedOnesAreNotAnnounced(t *testing.T) {
	f := newFleet(t, 3, 2, "{alert: All, expr: lag >= 0}")
	f.round(100)
	firing := view.Alerts(f.Engine)
	f.Release([]int32{0}, func(string) bool { return true })
	released := f.Step(offsets.Step{At: f.Now()})
	if len(firing) != 3 || len(released)+len(view.Alerts(f.Engine))+f.Stats().Partitions+len(f.Cluster.Topics) > 0 {
		t.Fatalf("%d fired; then %v, with %+v", len(firing), released, f.Stats())
	}
	f.Step(offsets.Step{At: f.Now(), Events: []offsets.Event{source(offsets.Loading)}})
	f.Restore(firing, nil)
	transitions := f.round(100)
	transitions += len(f.Step(offsets.Step{At: f.Now(), Events: []offsets.Event{source(offsets.Live)}}))
	transitions += f.round(100)
	if transitions > 0 || f.Stats().Firing != 3 {
		t.Errorf("%d transitions, with %+v", transitions, f.Stats())
	}
}

func TestAWideGroupIsJudgedOftenButNotForEachCommit(t *testing.T) {
	f := newFleet(t, 1, 5000, "{alert: Rewound, expr: lag > 150}")
	f.round(5000)
	before := f.Stats().Evaluations
	f.round(1)
	if judgements := (f.Stats().Evaluations - before) / int64(len(f.Rulebook.InForce)); judgements < 45 || judgements > 55 {
		t.Errorf("judged %d times in 5 s", judgements)
	}
	rewind := offsets.Event{Kind: offsets.KindCommit, Group: f.names[0], Topic: f.topics[0]}
	f.Step(offsets.Step{At: f.Now().Add(time.Millisecond), Events: []offsets.Event{rewind}})
	due, _ := f.Due()
	f.Step(offsets.Step{At: due})
	if due.Sub(sim.Epoch) > 11*time.Second || len(f.Firing(f.names[0])) == 0 {
		t.Errorf("a commit that came while the group was throttled is not judged by %v", due)
	}
}

// A timer that stays due would keep the loop at one instant for ever.
func TestAWideGroupThatRestsAtItsTimerIsDueAtTheNext(t *testing.T) {
	f := newFleet(t, 1, 5000, "")
	f.round(5000)
	lagging := offsets.Event{Kind: offsets.KindCommit, Group: f.names[0], Topic: f.topics[0]}
	f.Step(offsets.Step{At: f.Now().Add(990 * time.Millisecond), Events: []offsets.Event{lagging}})
	due, _ := f.Due()
	f.Step(offsets.Step{At: due})
	if next, _ := f.Due(); next.Sub(due) != time.Second {
		t.Errorf("after its timer at %v, the next is at %v", due, next)
	}
}

func BenchmarkShapes(b *testing.B) {
	var many strings.Builder
	for i := range 500 {
		fmt.Fprintf(&many, "{alert: R%d, expr: lag_age > %dm && lag > 1k},", i, i+1)
	}
	for _, shape := range []struct {
		name                        string
		groups, partitions, perStep int
		rules                       string
	}{
		{"100k", 10_000, 10, 200, ""},
		{"1M", 100_000, 10, 2000, ""},
		{"wide", 1, 5000, 1, ""},
		{"500rules", 10_000, 10, 200, many.String()},
		{"single", 10_000, 10, 1, ""},
	} {
		b.Run(shape.name, func(b *testing.B) {
			before := liveMB()
			f := newFleet(b, shape.groups, int32(shape.partitions), shape.rules)
			for range series.TrailSamples {
				f.round(shape.groups * shape.partitions / 10)
			}
			for b.Loop() {
				f.round(shape.perStep)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*shape.groups*shape.partitions), "ns/commit")
			b.ReportMetric(liveMB()-before, "MB")
			runtime.KeepAlive(f)
		})
	}
}

func BenchmarkTenThousandAlertsAtOnce(b *testing.B) {
	for b.Loop() {
		if fired := newFleet(b, 10_000, 10, "{alert: All, expr: lag >= 0}").round(100_000); fired != 10_000 {
			b.Fatal(fired)
		}
	}
}
