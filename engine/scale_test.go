package engine

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"lagwatch/offsets"
	"lagwatch/rules"
	builtin "lagwatch/rules.d"
)

// An estate is healthy groups, a hundred to a topic, that each commit all their partitions once a round.
type estate struct {
	*Engine
	names, topics []string
	partitions    int32
	rounds        int64
	events        []offsets.Event
}

func newEstate(tb testing.TB, groups int, partitions int32, moreRules string) *estate {
	ruleSet, err := builtin.Rules(Catalogue())
	more, moreErr := rules.Parse("more.yaml", []byte("rules: ["+moreRules+"]"), Catalogue())
	if err != nil || moreErr != nil {
		tb.Fatal(err, moreErr)
	}
	s := &estate{Engine: New(Config{Rules: append(ruleSet, more...)}), partitions: partitions}
	for g := range groups {
		s.names = append(s.names, fmt.Sprint("group-", g))
		if g%100 == 0 {
			s.topics = append(s.topics, fmt.Sprint("topic-", g/100))
		}
	}
	s.Step(offsets.Step{At: dawn, Events: []offsets.Event{{Kind: offsets.KindReady}}})
	return s
}

// round takes 5 s, and gives the commits so many to a step.
func (s *estate) round(perStep int) (transitions int) {
	began, total := dawn.Add(time.Duration(s.rounds)*5*time.Second), len(s.names)*int(s.partitions)
	s.rounds++
	marks := make([]offsets.Watermark, s.partitions)
	for p := range marks {
		marks[p] = offsets.Watermark{Partition: int32(p), End: 100 * s.rounds, Stable: 100 * s.rounds}
	}
	for _, topic := range s.topics {
		s.events = append(s.events, offsets.Event{Kind: offsets.KindWatermarks, Topic: topic, Watermarks: marks})
	}
	for i := range total {
		g := i / int(s.partitions)
		s.events = append(s.events, offsets.Event{Kind: offsets.KindCommit, Group: s.names[g], Topic: s.topics[g/100], Partition: int32(i) % s.partitions, Offset: 100 * s.rounds})
		if (i+1)%perStep == 0 || i+1 == total {
			transitions += len(s.Step(offsets.Step{At: began.Add(5 * time.Second * time.Duration(i+1) / time.Duration(total)), Events: s.events}))
			s.events = s.events[:0]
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

func TestMemoryIsGivenBackAfterChurn(t *testing.T) {
	s := newEstate(t, 100, 10, "")
	s.round(100)
	before := liveMB()
	for wave := range 10 {
		for _, kind := range []offsets.Kind{offsets.KindCommit, offsets.KindGroupDeleted} {
			events := make([]offsets.Event, 10_000)
			for i := range events {
				events[i] = offsets.Event{Kind: kind, Group: fmt.Sprint(wave, "-", i), Topic: s.topics[0]}
			}
			s.Step(offsets.Step{At: s.Now(), Events: events})
		}
	}
	if grown := liveMB() - before; grown > 1.5 || s.Stats().Partitions != 1000 || len(s.Engine.topics[s.topics[0]].readers) != 100 {
		t.Errorf("%.1f MB more, with %+v", grown, s.Stats())
	}
}

func TestADayGrowsNothing(t *testing.T) {
	s := newEstate(t, 20, 2, "")
	for range 2 * 720 {
		s.round(40)
	}
	before := liveMB()
	for range 24 * 720 {
		s.round(40)
	}
	if grown := liveMB() - before; grown > 0.05 || s.Stats().Firing > 0 {
		t.Errorf("%.2f MB more, with %+v", grown, s.Stats())
	}
}

func TestAFullModelKeepsWhatItWatchesAndCountsTheRest(t *testing.T) {
	s := newEstate(t, 10, 10, "")
	s.round(100)
	s.stats.Partitions = maxPositions
	s.names = append(s.names, "late")
	s.round(100)
	watched, _ := s.Group(s.names[0])
	if late, _ := s.Group("late"); s.Stats().Dropped != 10 || len(late.Partitions) > 0 || *watched.Partitions[0].Offset != 200 {
		t.Errorf("%+v, with %+v", s.Stats(), watched)
	}
}

func TestReleasedGroupsLeaveWithoutResolvingAndAdoptedOnesAreNotAnnounced(t *testing.T) {
	s := newEstate(t, 3, 2, "{alert: All, expr: lag >= 0}")
	s.round(100)
	firing := s.Alerts()
	s.Release([]int32{0}, func(string) bool { return true })
	if transitions := s.Step(offsets.Step{At: s.Now()}); len(firing) != 3 || len(transitions)+len(s.Alerts())+s.Stats().Partitions+len(s.Engine.topics) > 0 {
		t.Fatalf("%d fired; then %v, with %+v", len(firing), transitions, s.Stats())
	}
	s.Step(offsets.Step{At: s.Now(), Events: []offsets.Event{{Kind: offsets.KindSource, State: offsets.Loading}}})
	s.Restore(firing, nil)
	transitions := s.round(100)
	transitions += len(s.Step(offsets.Step{At: s.Now(), Events: []offsets.Event{{Kind: offsets.KindSource, State: offsets.Live}}}))
	transitions += s.round(100)
	if transitions > 0 || s.Stats().Firing != 3 {
		t.Errorf("%d transitions, with %+v", transitions, s.Stats())
	}
}

func TestAWideGroupIsJudgedOftenButNotForEachCommit(t *testing.T) {
	s := newEstate(t, 1, 5000, "{alert: Rewound, expr: lag > 150}")
	s.round(5000)
	before := s.Stats().Evaluations
	s.round(1)
	if judgements := (s.Stats().Evaluations - before) / int64(len(s.rules)); judgements < 45 || judgements > 55 {
		t.Errorf("judged %d times in 5 s", judgements)
	}
	s.Step(offsets.Step{At: s.Now().Add(time.Millisecond), Events: []offsets.Event{{Kind: offsets.KindCommit, Group: s.names[0], Topic: s.topics[0]}}})
	due, _ := s.Due()
	s.Step(offsets.Step{At: due})
	if due.Sub(dawn) > 11*time.Second || len(s.Firing(s.names[0])) == 0 {
		t.Errorf("a commit that came while it rested is not judged by %v", due)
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
			s := newEstate(b, shape.groups, int32(shape.partitions), shape.rules)
			for range commitSamples {
				s.round(shape.groups * shape.partitions / 10)
			}
			for b.Loop() {
				s.round(shape.perStep)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*shape.groups*shape.partitions), "ns/commit")
			b.ReportMetric(liveMB()-before, "MB")
			runtime.KeepAlive(s)
		})
	}
}

func BenchmarkTenThousandAlertsAtOnce(b *testing.B) {
	for b.Loop() {
		if fired := newEstate(b, 10_000, 10, "{alert: All, expr: lag >= 0}").round(100_000); fired != 10_000 {
			b.Fatal(fired)
		}
	}
}
