package model

import (
	"iter"
	"maps"
	"reflect"
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/capacity"
	"lagwatch/engine/diagnose"
	"lagwatch/engine/diagnose/linking"
	"lagwatch/engine/normal"
	"lagwatch/engine/objective"
	"lagwatch/engine/series"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// A Group is one consumer group. There can be hundreds of thousands, so its size counts, and a test pins it.
type Group struct {
	Due          series.Timestamp // when to judge it if no event comes first
	Dirty        bool
	Resting      bool // until it is due, a poll alone does not have it judged
	Deleted      bool
	Dormant      bool
	Unsaved      bool // something has been learned of it that is worth saving
	IsStored     bool // some of that has been saved
	IsStranger   bool // no earlier run has left anything of it, and it has not been seen to keep up yet
	WasFarBehind bool // as a stranger
	IsRequired   bool // an override says that it must exist
	HasHighs     bool // it has been judged in the present minute
	id           idKind
	Index        int32 // its place in Cluster.Listed
	Name         string
	unmarked     Rare[string] // its id without the mark of a release, if it has one
	Shard        *Shard
	Denial       *Denial         // nil unless lagwatch may not ask about it
	Topics       []*Subscription // sorted by name
	Judged
	alerting.Tally
	Membership

	Team   string         // that owns it; may be empty
	Rivals Rare[[]string] // the teams that claim it, if several do

	SeenAt        series.Timestamp // when the engine first heard of it
	BornAt        series.Timestamp // the same, if it is a new group; 0 if it was there when its shard was loaded
	committedAt   series.Timestamp // its last commit on any partition
	AdvancedAt    series.Timestamp // its last commit that moved forward
	BehindFor     time.Duration    // how long it has been seen behind without a break
	TimePerRecord time.Duration    // what a member needed for each record of its last commit under a backlog
	SkippedAt     series.Timestamp // when it last jumped over records that retention had deleted
	Failure       *Failure         // nil unless it passes records to a retry or dead-letter topic
	Skip          *Skip            // a recent reset of its offsets
	WriteOffs     Rare[[]WriteOff] // kept while it has alerts
	TaughtFrom    series.Timestamp // where the recording began that it has been learned from; else 0
	Legacy        *Legacy          // nil unless it was in trouble before lagwatch came, and still is

	Acceptances Rare[normal.Acceptances] // what people have said is normal for it

	Stops     Rare[normal.Stops]
	CatchUp   Rare[normal.CatchUp]
	Capacity  capacity.Tracker
	Budget    *objective.Budget
	Past      Past
	Diagnosis diagnose.Diagnosis
	Places    Rare[[]Place] // where its cause lies
	Link      linking.Case
}

// Judged is what a group, a subscription and a watched log each keep, so that rules can be evaluated on them.
type Judged struct {
	Reading Reading
	Slate   *alerting.Slate // nil until a rule needs it
	*Settings
}

// Settings are what the rules and overrides say of a subject. Subjects that are alike share theirs, so none is ever changed.
type Settings struct {
	Rules               []*alerting.Rule // those of its scope that match it
	Labels, Annotations map[string]string
	MaxSeverity         rules.Severity // that the built-in rules may give it

	// Only a subscription has these.
	PartitionRules []*alerting.Rule
	Objective      objective.Target
	FailureTopics  []string // where its failed records go; nil if no override says
}

// Equal tells an override that names no failure topic from one that says nothing of them.
func (s *Settings) Equal(other *Settings) bool {
	return slices.Equal(s.Rules, other.Rules) && slices.Equal(s.PartitionRules, other.PartitionRules) &&
		maps.Equal(s.Labels, other.Labels) && maps.Equal(s.Annotations, other.Annotations) &&
		s.MaxSeverity == other.MaxSeverity && s.Objective == other.Objective && reflect.DeepEqual(s.FailureTopics, other.FailureTopics)
}

// ShardState is that of the group's shard, or Blind while the group is denied.
func (g *Group) ShardState() offsets.ShardState {
	if g.Denial != nil {
		return offsets.Blind
	}
	return g.Shard.State
}

// IsTold reports whether the group's trouble is one that people are told of. No rule of a user's has a part in that.
func (g *Group) IsTold() bool {
	return g.Paged > 0 || slices.ContainsFunc(g.Topics, func(s *Subscription) bool { return s.IsLate && !s.Abandoned && !s.IsMuted() })
}

// IsExempt reports whether a group is only listed, and no rule is evaluated on it.
func (g *Group) IsExempt() bool { return g.Dormant || g.Reading.Partitions == 0 }

// Positions yields the partitions of the topics that the group has not abandoned.
func (g *Group) Positions() iter.Seq[*Position] {
	return func(yield func(*Position) bool) {
		for _, s := range g.Topics {
			if s.Abandoned {
				continue
			}
			for _, p := range s.Positions {
				if !yield(p) {
					return
				}
			}
		}
	}
}

// A Subscription is one group on one topic.
type Subscription struct {
	Group       *Group
	Topic       *Topic
	readerIndex int32 // its place in Topic.Readers
	Abandoned   bool
	IsLate      bool        // its lateness has been over 1, and has not been clear for a minute since
	Positions   []*Position // sorted by partition
	Judged
	Habit normal.Habit

	CommittedAt    series.Timestamp
	UnclearAt      series.Timestamp // when it last was not clear, while it is late
	unsubscribedAt series.Timestamp // since when no member subscribes to the topic or owns part of it; else Never
	// Its listener has left. It is still judged while the group has a member that joined by this time. Else 0.
	orphanedBefore  series.Timestamp
	checkedGrowthAt series.Timestamp // the topic's grewAt that claimPartitions last looked at
	Successor       Rare[string]     // the group that has taken it over
}

// SetLate is for a topic whose backlog began with a fault. That ends only once the backlog has gone.
func (s *Subscription) SetLate(now series.Timestamp) {
	s.IsLate = true
	s.UnclearAt = now
	s.Habit.NoteLate(s.Reader(), now)
}

// Reader gives what the topic's habit needs to know of its group.
func (s *Subscription) Reader() normal.Reader {
	g := s.Group
	return normal.Reader{HadMembers: g.HadMembers, HaveLeft: g.lastMember != nil}
}

// Interval gives how long the group may leave the topic's records uncommitted without being behind.
func (s *Subscription) Interval() time.Duration { return s.Habit.Interval(s.Reader()) }

// Period is Interval without the time for which records are held on purpose.
func (s *Subscription) Period() time.Duration { return s.Habit.Period(s.Reader()) }

// IsMuted reports whether the built-in rules never alert on the topic.
func (s *Subscription) IsMuted() bool { return s.MaxSeverity == alerting.Muted }

// MaxPlaces bounds each list of topics, partitions, hosts or client ids in an alert.
const MaxPlaces = 100

// A Place is a partition of a group, with the owner and the offsets that it had when it was picked out.
type Place struct {
	Subscription *Subscription
	Position     *Position
	Owner        *Member
	Offset       int64
	LogStart     int64
}

// PlaceOf picks out a partition as it stands.
func PlaceOf(s *Subscription, p *Position) Place {
	at := Place{Subscription: s, Position: p, Owner: p.Owner, Offset: p.Offset, LogStart: p.Log.Start}
	if s.Group.Skipped(p) > 0 {
		at.Offset = s.Group.Skip.jumps[p].from
	}
	return at
}

// Topic gives the name of its topic.
func (p Place) Topic() string { return p.Subscription.Topic.Name }
