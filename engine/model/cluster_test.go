package model

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"lagwatch/engine/series"
	"lagwatch/offsets"
)

// A diary is an Observer that notes what comes and goes.
type diary []string

func (d *diary) note(words ...any)                 { *d = append(*d, fmt.Sprint(words...)) }
func (d *diary) GroupAdded(g *Group)               { d.note("+", g.Name) }
func (d *diary) SubscriptionAdded(s *Subscription) { d.note("+", s.Group.Name, "/", s.Topic.Name) }
func (d *diary) RemovingGroup(g *Group)            { d.note("-", g.Name) }
func (d *diary) RemovingTopic(t *Topic)            { d.note("-", t.Name) }

func (d *diary) Removing(s *Subscription, p *Position) {
	if p == nil {
		d.note("-", s.Group.Name, "/", s.Topic.Name)
	} else {
		d.note("-", s.Group.Name, "/", s.Topic.Name, "/", p.Partition)
	}
}

func (*diary) PositionAdded(*Group)                                 {}
func (*diary) Advancing(*Subscription, *Position, series.Timestamp) {}
func (*diary) TopicPolled(*Topic)                                   {}
func (*diary) SightChanged()                                        {}
func (*diary) IsBlind() bool                                        { return false }

func started(events ...offsets.Event) (*Cluster, *diary) {
	d := &diary{}
	c := New("c", 2*time.Second, d)
	c.Now = series.Timestamp(1e18)
	apply(c, offsets.Event{Kind: offsets.KindReady})
	apply(c, events...)
	return c, d
}

func apply(c *Cluster, events ...offsets.Event) {
	for i := range events {
		c.Apply(&events[i])
	}
}

func commit(group string, shard, partition int32, offset int64) offsets.Event {
	return offsets.Event{Kind: offsets.KindCommit, Shard: shard, Group: group, Topic: "t", Partition: partition, Offset: offset}
}

func TestTheObserverHearsOfAllThatComesAndGoes(t *testing.T) {
	c, d := started(commit("g", 0, 1, 5), commit("g", 0, 0, 5), commit("g", 0, 1, -1), offsets.Event{Kind: offsets.KindGroupDeleted, Group: "g"},
		offsets.Event{Kind: offsets.KindTopicDeleted, Topic: "t"})
	if want := []string{"+g", "+g/t", "-g/t/1", "-g/t/0", "-g/t", "-g", "-t"}; !slices.Equal(*d, want) {
		t.Errorf("got %q, want %q", *d, want)
	}
	if left := len(c.Groups) + len(c.Listed) + len(c.Topics) + c.PositionCount + c.logCount; left != 0 {
		t.Errorf("%d things are left", left)
	}
}

func TestGroupsShareAPartitionsLog(t *testing.T) {
	c, _ := started(commit("a", 0, 0, 5), commit("b", 0, 0, 7), commit("a", 0, 0, 6))
	_, a := c.Groups["a"].LookUp("t", 0)
	_, b := c.Groups["b"].LookUp("t", 0)
	if a.Log != b.Log || a.Offset != 6 || b.Offset != 7 || len(c.Dirty) != 2 {
		t.Errorf("the offsets are %d and %d, and %d groups are to be judged", a.Offset, b.Offset, len(c.Dirty))
	}
}

func TestADeniedGroupAloneIsHeldUntilItsNextEvent(t *testing.T) {
	c, _ := started(commit("a", 0, 0, 5), commit("b", 0, 0, 5), offsets.Event{Kind: offsets.KindGroupDenied, Group: "a"})
	a, b := c.Groups["a"], c.Groups["b"]
	if c.CanJudge(a) || !c.CanJudge(b) || !c.AllShardsLive() {
		t.Errorf("a is %v, and b is %v", a.ShardState(), b.ShardState())
	}
	apply(c, commit("a", 0, 0, 6))
	if !c.CanJudge(a) {
		t.Error("a is still held")
	}
}

func TestAShardIsTrustedOnlyAWhileAfterItWasBlind(t *testing.T) {
	c, _ := started(commit("a", 0, 0, 5), commit("b", 1, 0, 5),
		offsets.Event{Kind: offsets.KindSource, State: offsets.Blind}, offsets.Event{Kind: offsets.KindSource, State: offsets.Live})
	if c.CanJudge(c.Groups["a"]) || !c.CanJudge(c.Groups["b"]) {
		t.Error("only the shard that was blind should wait")
	}
	c.Now = c.Now.Add(GracePeriod)
	if !c.CanJudge(c.Groups["a"]) {
		t.Error("it still waits")
	}
}

func TestASnapshotRebuildsTheModel(t *testing.T) {
	member := offsets.Member{ID: "m", Assigned: map[string][]int32{"t": {0}}}
	c, _ := started(commit("g", 3, 0, 5), offsets.Event{Kind: offsets.KindGroup, Shard: 3, Group: "g", Members: []offsets.Member{member}})
	twin, _ := started(c.Snapshot()...)
	g := twin.Groups["g"]
	if _, p := g.LookUp("t", 0); p.Offset != 5 || p.Owner.ID != "m" || g.Shard.ID != 3 {
		t.Errorf("shard %d, %+v", g.Shard.ID, p)
	}
}
