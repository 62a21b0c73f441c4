// Package sim plays one consumer group and its topics as the steps that lagwatch would
// see, in scripted time. Nothing is random unless it is given a source of noise.
package sim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"lagwatch/offsets"
)

// Epoch is when every simulation starts.
var Epoch = time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)

// A Partition can be changed between two runs. Rates are records a second.
type Partition struct {
	Topic   string
	ID      int32
	Produce float64
	Consume float64 // what its consumer could do

	Start, End int64
	Position   float64       // how far its consumer has got, committed or not
	Retention  time.Duration // 0 keeps everything
	Open       bool          // a transaction is open, from where the log ended when this was set
	Silent     bool          // its watermark does not answer
	Dropped    bool          // the group does not subscribe to its topic

	stable, committed int64
	marker            int64     // the offset after the last marker
	past              []pastEnd // one for each segment
	owed              float64   // of a record, by producers
}

// A Group can be changed between two runs.
type Group struct {
	Name        string
	Partitions  []*Partition
	CommitEvery time.Duration
	Repeats     bool          // it commits offsets that have not changed, as Java's client does
	Polls       bool          // it commits only between polls, and drains one partition at a time, as Java's does
	Outsider    bool          // it assigns its own partitions, and never joins
	MaxPoll     time.Duration // what its members say of max.poll.interval.ms; 0 for nothing
	Paused      bool          // nothing is consumed or committed
	CutOff      bool          // lagwatch hears nothing
	Noise       *rand.Rand    // if set, traffic and the times of commits vary

	step       func(offsets.Step)
	now        time.Duration
	members    []*member
	joined     int
	generation int32
	events     []offsets.Event
}

// New gives a group with no topics or members, whose steps go to step.
func New(name string, step func(offsets.Step)) *Group {
	return &Group{Name: name, CommitEvery: 5 * time.Second, step: step}
}

// Now is the time since the start.
func (g *Group) Now() time.Duration { return g.now }

// AddTopic takes effect for the members at the next rebalance.
func (g *Group) AddTopic(name string, partitions int, produce, consume float64) []*Partition {
	for id := range int32(partitions) {
		g.Partitions = append(g.Partitions, &Partition{Topic: name, ID: id, Produce: produce, Consume: consume})
	}
	return g.Partitions[len(g.Partitions)-partitions:]
}

// Emit adds events to the next step.
func (g *Group) Emit(events ...offsets.Event) { g.events = append(g.events, events...) }

// Run lets time pass.
func (g *Group) Run(d time.Duration) {
	for end := g.now + d; g.now < end; {
		tick := min(time.Second-g.now%time.Second, max(g.CommitEvery, 100*time.Millisecond), end-g.now)
		g.now += tick
		for _, p := range g.Partitions {
			g.produce(p, tick)
		}
		for _, m := range g.members {
			if !g.Paused {
				g.consume(m, tick)
			}
		}
		if g.now%offsets.DefaultPoll == 0 {
			g.poll()
		}
		if g.CutOff {
			g.events = nil
		}
		g.step(offsets.Step{At: Epoch.Add(g.now), Events: g.events})
		g.events = nil
	}
}

func (g *Group) produce(p *Partition, tick time.Duration) {
	mean := p.Produce * tick.Seconds()
	switch {
	case g.Noise == nil:
		p.owed += mean
	case mean > 20:
		p.owed += max(0, mean+g.Noise.NormFloat64()*math.Sqrt(mean))
	default:
		for at := g.Noise.ExpFloat64(); at < mean; at += g.Noise.ExpFloat64() {
			p.owed++
		}
	}
	whole := math.Floor(p.owed + 1e-9)
	p.End = p.End + int64(whole)
	p.owed = p.owed - whole
	if !p.Open {
		p.stable = p.End
	}
	if g.now%segment == 0 {
		p.past = append(p.past, pastEnd{g.now, p.End})
	}
	for p.Retention > 0 && len(p.past) > 0 && g.now-p.past[0].at >= p.Retention {
		p.Start = p.past[0].end
		p.past = p.past[1:]
	}
}

// segment is how much retention deletes at a time.
const segment = time.Minute

type pastEnd struct {
	at  time.Duration
	end int64
}

// readable stops short of a marker at the end, which a consumer is never handed.
func (p *Partition) readable() float64 {
	if p.marker > 0 && p.stable == p.marker {
		return float64(p.stable - 1)
	}
	return float64(p.stable)
}

// WriteMarker ends a transaction, and has lagwatch find that out, or assume it.
func (g *Group) WriteMarker(p *Partition, assumed bool) {
	p.End++
	p.marker = p.End
	g.Emit(offsets.Event{Kind: offsets.KindNoRecords, Topic: p.Topic, Partition: p.ID, Offset: p.End - 1, To: p.End, Assumed: assumed})
}

// Start gives lagwatch the first watermarks at once, and has it judge from then on.
func (g *Group) Start() {
	g.poll()
	g.step(offsets.Step{At: Epoch.Add(g.now), Events: append(g.events, offsets.Event{Kind: offsets.KindReady})})
	g.events = nil
}

func (g *Group) poll() {
	first := len(g.events)
	for _, p := range g.Partitions {
		if p.Silent {
			continue
		}
		if len(g.events) == first || g.events[len(g.events)-1].Topic != p.Topic {
			g.Emit(offsets.Event{Kind: offsets.KindWatermarks, Topic: p.Topic})
		}
		e := &g.events[len(g.events)-1]
		e.Watermarks = append(e.Watermarks, offsets.Watermark{Partition: p.ID, Start: min(p.Start, p.End), End: p.End, Stable: p.stable})
	}
}

// Scale adds or removes members, and rebalances.
func (g *Group) Scale(members int) {
	for len(g.members) < members {
		g.members = append(g.members, g.newMember(len(g.members)))
	}
	g.members = g.members[:members]
	g.rebalance()
}

// Restart puts a new member in the place of one, and rebalances.
func (g *Group) Restart(index int) {
	g.members[index] = g.newMember(index)
	g.rebalance()
}

// Members counts them.
func (g *Group) Members() int { return len(g.members) }

// Owned lists a member's partitions. Member i has every n-th, from the i-th on.
func (g *Group) Owned(index int) []*Partition { return g.members[index].partitions }

func (g *Group) newMember(index int) *member {
	g.joined++
	m := &member{committedAt: g.now, Member: offsets.Member{
		ID: fmt.Sprintf("worker-%d-%d", index, g.joined), ClientID: fmt.Sprint("worker-", index), Host: fmt.Sprint("/192.0.2.", index%254+1),
		MaxPollIntervalMS: int32(g.MaxPoll.Milliseconds()),
	}}
	if g.Noise != nil {
		m.committedAt -= time.Duration(g.Noise.Int64N(int64(g.CommitEvery)))
	}
	return m
}

func (g *Group) rebalance() {
	for _, m := range g.members {
		m.partitions = nil
		m.fetched = nil
		m.batch = 0
		m.Assigned = map[string][]int32{}
	}
	assigned := 0
	for _, p := range g.Partitions {
		if len(g.members) > 0 && !p.Dropped {
			m := g.members[assigned%len(g.members)]
			m.partitions = append(m.partitions, p)
			m.Assigned[p.Topic] = append(m.Assigned[p.Topic], p.ID)
			assigned++
		}
	}
	g.generation++
	e := offsets.Event{Kind: offsets.KindGroup, Group: g.Name, Generation: g.generation}
	for _, m := range g.members {
		e.Members = append(e.Members, m.Member)
	}
	if !g.Outsider {
		g.Emit(e)
	}
}
