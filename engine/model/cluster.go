// Package model holds what is known of one cluster's consumer groups, and applies events to that. It judges nothing.
//
// The model has two sides. A [Group] has a [Subscription] for each topic that it reads, and that has a [Position] for
// each partition. A [Topic] has a log for each partition, which the positions of all groups share.
//
// Other packages keep their state of a group in a field of it, so that judging one looks nothing up.
package model

import (
	"time"

	"lagwatch/engine/series"
)

// A Cluster is all that is known of one Kafka cluster.
type Cluster struct {
	Name       string
	PollEvery  time.Duration
	StaleAfter time.Duration // a watermark that is older than this is not trusted
	IsScraped  bool          // see scraped.go
	observer   Observer

	Now       series.Timestamp
	KafkaTime time.Time // of the newest commit, by its broker's clock; zero if none has had one
	Ready     bool      // every shard has loaded
	AnyPolled bool      // some watermark has arrived

	Shards    map[int32]*Shard
	Groups    map[string]*Group
	Listed    []*Group // the same groups, in about the order in which they lie in memory
	lastGroup *Group   // of the last event, since a group commits its partitions together
	Topics    map[string]*Topic
	DeletedAt map[string]series.Timestamp // of the topics to which members may still be assigned
	Brokers   map[int32]bool              // those that have given a watermark

	DeclaredForFailures map[string]Declarer // the topics that overrides name as retry or dead-letter topics

	Dirty        []*Group         // the groups to judge at the end of the current step
	Due          series.Timestamp // no later than the earliest timer of any group or watched log
	awaited      map[*Topic]bool  // those whose readers have yet to be judged on their latest watermarks
	awaitedUntil series.Timestamp

	lastPastCommit          pastCommit
	stopped                 []time.Duration // how long ago each group had stopped that wakeUndated has found
	totalChart              series.Chart    // the sum of the groups' charts, without the present point
	PositionCount, logCount int
	CommitCount             int64 // applied
	Dropped                 int64 // groups and partitions that were left out because the model was full
}

// An Observer hears of the changes that concern others than the model.
type Observer interface {
	GroupAdded(*Group)
	SubscriptionAdded(*Subscription)
	PositionAdded(*Group)
	// Advancing is called for a commit that moves forward, before the group takes it.
	Advancing(s *Subscription, p *Position, at series.Timestamp)
	TopicPolled(*Topic)

	// These are called while what goes can still be described. A nil position stands for the subscription.
	Removing(*Subscription, *Position)
	RemovingGroup(*Group)
	RemovingTopic(*Topic)

	// SightChanged is called when something begins that could keep groups from being judged.
	SightChanged()
	// IsBlind reports whether people have been told that the cluster cannot be read.
	IsBlind() bool
}

// New gives a model that knows nothing yet.
func New(name string, pollEvery time.Duration, observer Observer) *Cluster {
	return &Cluster{
		Name:         name,
		PollEvery:    pollEvery,
		StaleAfter:   StalePolls * pollEvery,
		observer:     observer,
		Shards:       map[int32]*Shard{},
		Groups:       map[string]*Group{},
		Topics:       map[string]*Topic{},
		DeletedAt:    map[string]series.Timestamp{},
		Brokers:      map[int32]bool{},
		Due:          series.Never,
		awaited:      map[*Topic]bool{},
		awaitedUntil: series.Never,
	}
}

// These bound the model. What does not fit is counted in Cluster.Dropped, and alerted on.
const (
	MaxGroups    = 500_000
	MaxPositions = 2_000_000
	maxLogs      = 2_000_000
)

// IsFull reports whether something has been left out, and more would be.
func (c *Cluster) IsFull() bool {
	return c.Dropped > 0 && (len(c.Groups) >= MaxGroups || c.PositionCount >= MaxPositions || c.logCount >= maxLogs)
}

// MarkDirty has a group judged at the end of the step.
func (c *Cluster) MarkDirty(g *Group) {
	if !g.Dirty {
		g.Dirty = true
		c.Dirty = append(c.Dirty, g)
	}
}

// RunTimers is called after a step's events. It marks the groups whose time has come, and reports whether it looked for any.
func (c *Cluster) RunTimers() (wereDue bool) {
	c.endPolls()
	if c.Now < c.Due {
		return false
	}
	c.Due = series.Never
	for _, g := range c.Listed {
		if g.Due <= c.Now {
			c.MarkDirty(g)
		} else {
			c.Due = min(c.Due, g.Due)
		}
	}
	c.wakeUndated()
	c.forgetUnreadTopics()
	return true
}

// NextTimer gives when RunTimers next has something to do, or Never.
func (c *Cluster) NextTimer() series.Timestamp { return min(c.Due, c.awaitedUntil) }

// Refresh brings up to date what time alone changes about a group. It is called before the group is measured.
func (c *Cluster) Refresh(g *Group) {
	g.Dormant = g.isDormant(c.Now)
	c.updateLeftover(g)
	g.advanceTrends(c.Now)
	g.updateSkip(c.Now)
	for _, s := range g.Topics {
		c.updateAbandoned(s)
		c.claimPartitions(s)
	}
}

// advanceTrends ends the period of a group's trends once it is long enough to have held a commit, and so a trough.
func (g *Group) advanceTrends(now series.Timestamp) {
	period := time.Minute
	if now.Sub(g.Past.Periods[0]) < period {
		return
	}
	for _, s := range g.Topics {
		if !s.Abandoned {
			period = max(period, s.Period()*11/10)
		}
	}
	if ended := g.Past.Periods.Advance(now, period); !ended {
		return
	}
	for _, s := range g.Topics {
		for _, p := range s.Positions {
			p.Trend.EndPeriod()
			p.shedTrouble(now)
		}
	}
}
