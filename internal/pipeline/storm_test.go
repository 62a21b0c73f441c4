package pipeline

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/notifiers"
	"lagwatch/offsets"
	"lagwatch/offsets/recording"
	builtin "lagwatch/rules.d"
)

// An outage is a recording in which all groups stall at once. Names, rates and rhythms are drawn at random.
type outage struct {
	groups, topics  int
	partitions      []int         // that a topic may have
	hasMembers      bool          // a group has one to three
	from, to, ended time.Duration // of the stall, and of the recording
}

type outageTopic struct {
	name  string
	rates []float64 // records a second, by partition
}

func (t outageTopic) endAt(partition int, at time.Duration) int64 {
	return 1_000_000 + int64(t.rates[partition]*at.Seconds())
}

func (t outageTopic) watermarksAt(at time.Duration) (marks []offsets.Watermark) {
	for p := range t.rates {
		marks = append(marks, offsets.Watermark{Partition: int32(p), End: t.endAt(p, at), Stable: t.endAt(p, at)})
	}
	return marks
}

type outageGroup struct {
	name  string
	shard int32
	topic outageTopic
	every time.Duration
}

func (g outageGroup) members(random *rand.Rand) []offsets.Member {
	members := make([]offsets.Member, 1+random.IntN(min(3, len(g.topic.rates))))
	for i := range members {
		client := fmt.Sprintf("consumer-%s-%d", g.name, i)
		members[i] = offsets.Member{
			ID: fmt.Sprintf("%s-%x", client, random.Uint64()), ClientID: client,
			Host: fmt.Sprintf("/10.0.%d.%d", random.IntN(20), random.IntN(250)), Assigned: map[string][]int32{},
		}
	}
	for p := range g.topic.rates {
		assigned := members[p%len(members)].Assigned
		assigned[g.topic.name] = append(assigned[g.topic.name], int32(p))
	}
	return members
}

func (o outage) record(out io.Writer) error {
	const tick = 50 * time.Millisecond
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"orders", "billing", "search-indexer", "eu.payments.ledger", "ml", "clickstream_enriched"}
	name := func(i int) string { return fmt.Sprintf("%s-%d", words[random.IntN(len(words))], i) }
	topics := make([]outageTopic, o.topics)
	for i := range topics {
		topics[i].name = name(i)
		rate := 1 + 30*random.ExpFloat64()
		for range o.partitions[random.IntN(len(o.partitions))] {
			topics[i].rates = append(topics[i].rates, rate*(0.5+random.Float64()))
		}
	}
	var events []offsets.Event
	due := map[time.Duration][]outageGroup{}
	for i := range o.groups {
		g := outageGroup{name: name(i), shard: random.Int32N(50), topic: topics[random.IntN(len(topics))], every: time.Duration(5+random.IntN(26)) * time.Second}
		first := time.Duration(random.Int64N(int64(g.every))).Truncate(tick)
		due[first] = append(due[first], g)
		if o.hasMembers {
			events = append(events, offsets.Event{Kind: offsets.KindGroup, Group: g.name, Shard: g.shard, Generation: 1, Members: g.members(random)})
		}
	}
	events = append(events, offsets.Event{Kind: offsets.KindReady})

	w, err := recording.NewWriter(out, offsets.Header{Cluster: "c"}, false)
	start := time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)
	for at := time.Duration(0); at <= o.ended && err == nil; at += tick {
		now := start.Add(at)
		if (at+offsets.PollLead)%offsets.DefaultPoll == 0 {
			for i, t := range topics {
				events = append(events, offsets.Event{Kind: offsets.KindWatermarks, Topic: t.name, Watermarks: t.watermarksAt(at), Leader: new(int32(i % 3)), Asked: now.Add(-time.Millisecond)})
			}
		}
		for _, g := range due[at] {
			due[at+g.every] = append(due[at+g.every], g)
			for p := 0; p < len(g.topic.rates) && (at < o.from || at >= o.to); p++ {
				offset := g.topic.endAt(p, at-200*time.Millisecond)
				events = append(events, offsets.Event{Kind: offsets.KindCommit, Group: g.name, Shard: g.shard, Topic: g.topic.name, Partition: int32(p), Offset: offset, TS: now.Add(-time.Duration(random.IntN(40)) * time.Millisecond)})
			}
		}
		delete(due, at)
		err = w.Write(offsets.Step{At: now, Events: events})
		events = events[:0]
	}
	if err != nil {
		return err
	}
	return w.Close()
}

func BenchmarkReplayOfAStorm(b *testing.B) {
	var data bytes.Buffer
	storm := outage{groups: 10_000, topics: 100, partitions: []int{1, 3, 10}, hasMembers: true, from: 3 * time.Minute, to: time.Hour, ended: 9 * time.Minute}
	if err := storm.record(&data); err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	var loop *Loop
	for b.Loop() {
		loop = replay(b, data.Bytes())
	}
	data = bytes.Buffer{} // which is not to count
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapAlloc)/1e6, "heap-MB")
	b.ReportMetric(float64(loop.Engine().Stats().Firing), "firing")
}

// BenchmarkWordingAllAlerts is the engine's part in a request for all alerts.
func BenchmarkWordingAllAlerts(b *testing.B) {
	var data bytes.Buffer
	storm := outage{groups: 10_000, topics: 2000, partitions: []int{1, 3, 10}, hasMembers: true, from: 70 * time.Second, to: time.Hour, ended: 170 * time.Second}
	if err := storm.record(&data); err != nil {
		b.Fatal(err)
	}
	e := replay(b, data.Bytes()).Engine()
	b.ReportAllocs()
	for b.Loop() {
		for _, incident := range e.Incidents() {
			e.AlertsOf(incident)
		}
	}
	b.ReportMetric(float64(e.Stats().Firing), "firing")
}

func replay(b *testing.B, data []byte) *Loop {
	ruleSet, err := builtin.Rules(measure.Catalogue)
	reader, openErr := recording.NewReader("recording", bytes.NewReader(data))
	if err != nil || openErr != nil {
		b.Fatal(err, openErr)
	}
	loop := New(Config{Engine: engine.Config{Rules: ruleSet}, Send: func(notifiers.Message) {}})
	for step, err := range Steps(reader, FileBatch) {
		if err != nil {
			b.Fatal(err)
		}
		loop.Step(step)
	}
	return loop
}
