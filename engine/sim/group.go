// Package sim simulates one consumer group and its topics, and gives the steps that lagwatch would read of them.
// The engine's tests, the stories of the built-in rules and "lagwatch test" all use it.
//
// Time is scripted: it passes only in [Group.Run] and [Group.Skip]. Nothing is random unless Noise is set.
package sim

import (
	"math/rand/v2"
	"time"

	"lagwatch/offsets"
)

// Epoch is when every simulation starts.
var Epoch = time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)

// A Group is a simulated consumer group. Its fields can be changed between two calls of Run.
type Group struct {
	Name         string
	Partitions   []*Partition
	CommitEvery  time.Duration
	Repeats      bool          // it commits offsets that have not changed, as Java's client does
	Polls        bool          // it commits only between polls, and drains one partition at a time, as Java's client does
	Outsider     bool          // it assigns its own partitions, so Kafka never reports its members
	Share        bool          // it is a share group
	ClientID     string        // of all its members; by default each has its own, which names no library
	ClientPrefix string        // comes before each member's own client id
	Twin         string        // the id of another group, which does all that this one does; may be empty
	MaxPoll      time.Duration // its members' max.poll.interval.ms; 0 if they do not report one
	Paused       bool          // nothing is consumed or committed
	CutOff       bool          // lagwatch gets no events
	Noise        *rand.Rand    // if it is set, the traffic and the times of commits vary

	step       func(offsets.Step)
	now        time.Duration
	members    []*member
	joined     int // how many members have ever joined, which makes their ids unique
	generation int32
	events     []offsets.Event // of the next step
}

// New gives a group with no topics or members. It calls step with each step.
func New(name string, step func(offsets.Step)) *Group {
	return &Group{Name: name, CommitEvery: 5 * time.Second, step: step}
}

// Now is the time since the start.
func (g *Group) Now() time.Duration { return g.now }

// AddTopic adds a topic's partitions, and returns them. The members take them at the next rebalance.
func (g *Group) AddTopic(name string, partitions int, produce, consume float64) []*Partition {
	for id := range int32(partitions) {
		g.Partitions = append(g.Partitions, &Partition{Topic: name, ID: id, Produce: produce, Consume: consume})
	}
	return g.Partitions[len(g.Partitions)-partitions:]
}

// AddUnreadTopic adds a topic of one partition that the group does not read, such as one for its dead letters.
func (g *Group) AddUnreadTopic(name string, produce float64) *Partition {
	p := g.AddTopic(name, 1, produce, 0)[0]
	p.Dropped = true
	return p
}

// Emit adds events to the next step.
func (g *Group) Emit(events ...offsets.Event) {
	g.events = append(g.events, events...)
	for _, event := range events {
		if g.Twin != "" && event.Group == g.Name {
			event.Group = g.Twin
			g.events = append(g.events, event)
		}
	}
}

// Flush gives lagwatch the emitted events as one step, at the present time.
func (g *Group) Flush() {
	g.step(offsets.Step{At: Epoch.Add(g.now), Events: g.events})
	g.events = nil
}

// Start gives lagwatch the first watermarks at once, and tells it that the offsets topic has loaded.
func (g *Group) Start() {
	g.emitWatermarks()
	g.Emit(offsets.Event{Kind: offsets.KindReady})
	g.Flush()
}

// Run lets time pass, with a step at least on every whole second.
func (g *Group) Run(d time.Duration) {
	const shortestTick = 100 * time.Millisecond
	end := g.now + d
	for g.now < end {
		untilNextSecond := time.Second - g.now%time.Second
		tick := min(untilNextSecond, max(g.CommitEvery, shortestTick), end-g.now)
		g.now += tick

		for _, p := range g.Partitions {
			p.produce(tick, g.Noise)
			p.applyRetention(g.now)
			p.release(g.now)
		}
		if !g.Paused {
			for _, m := range g.members {
				g.consume(m, tick)
			}
		}
		if g.now%offsets.DefaultPoll == 0 {
			g.emitWatermarks()
		}
		if g.CutOff {
			g.events = nil
		}
		g.Flush()
	}
}

// Skip moves the clock on. Meanwhile nothing is produced or consumed, and lagwatch gets no step.
func (g *Group) Skip(d time.Duration) { g.now += d }
