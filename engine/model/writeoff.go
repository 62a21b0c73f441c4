package model

import (
	"slices"
	"time"

	"lagwatch/engine/series"
)

// A WriteOff is lag that went away without its records being read.
// An alert that one has helped to end does not say that its group has recovered.
type WriteOff struct {
	Kind      WriteOffKind
	At        series.Timestamp
	Topic     string
	Records   int64
	Successor string // of a topic that was left, if another group has taken it over
}

// A WriteOffKind says where the lag went.
type WriteOffKind uint8

// These are in the order in which they are preferred as the reason why an alert ended.
const (
	OffsetsReset WriteOffKind = iota
	LostJumpedOver
	TopicLeft
	OffsetsDeleted
	// From here on, a write-off counts only if the alert began to clear with it.
	LogCut
	LogOvertook
	Redeclared
	learned
)

const (
	maxWriteOffs = 32
	// OneWriteOffWithin is how close together the write-offs of one kind and topic must be, to count as one.
	OneWriteOffWithin = 10 * time.Second
)

// NoteWriteOff notes one, if an alert may come to need it.
func (g *Group) NoteWriteOff(w WriteOff) {
	if !g.HasAlerts() && w.Kind != OffsetsReset { // a reset has an alert of its own, which is yet to fire
		return
	}
	all := g.WriteOffs.Get()
	for i := range all {
		if same := &all[i]; same.Kind == w.Kind && same.Topic == w.Topic && w.At.Sub(same.At) < OneWriteOffWithin {
			same.Records += w.Records
			same.At = w.At
			return
		}
	}
	g.WriteOffs = RareList(append(all[max(0, len(all)+1-maxWriteOffs):], w))
}

func (g *Group) forgetWriteOff(kind WriteOffKind, topic string) {
	g.WriteOffs = RareList(slices.DeleteFunc(g.WriteOffs.Get(), func(w WriteOff) bool { return w.Kind == kind && w.Topic == topic }))
}

// noteTopicLeft is called when a topic stops counting for its group, while it still has its last reading.
func (c *Cluster) noteTopicLeft(s *Subscription) {
	if (s.Reading.Lateness >= ClearLateness || s.Habit.IsAccepted()) && !s.Abandoned {
		s.Group.NoteWriteOff(WriteOff{Kind: TopicLeft, At: c.Now, Topic: s.Topic.Name, Records: int64(s.Reading.Lag), Successor: s.Successor.Get()})
	}
}

// noteLogCut is called after a partition's high-watermark has fallen from some offset.
func (c *Cluster) noteLogCut(t *Topic, partition int32, from int64) {
	for _, s := range t.Readers {
		i, found := s.SearchPartition(partition)
		if !found {
			continue
		}
		p := s.Positions[i]
		if unread := from - max(p.Offset, p.Log.End); unread > 0 {
			s.Group.NoteWriteOff(WriteOff{Kind: LogCut, At: c.Now, Topic: t.Name, Records: unread})
		}
		p.ArrivedAt = 0
		s.Group.doubtAges()
	}
}

func (g *Group) doubtAges() {
	g.Slate.DoubtAges()
	for _, s := range g.Topics {
		s.Slate.DoubtAges()
		for _, p := range s.Positions {
			p.Slate().DoubtAges()
		}
	}
}

// FollowAhead notes when a log grows past a commit that was beyond its end. The group has then skipped
// the records in between, unless its offset was set back first.
func (c *Cluster) FollowAhead(s *Subscription, p *Position) {
	switch wasAheadBy := p.troubleOrNone().wasAheadBy; {
	case p.Offset <= p.Log.End && wasAheadBy > 0:
		s.Group.NoteWriteOff(WriteOff{Kind: LogOvertook, At: c.Now, Topic: s.Topic.Name, Records: wasAheadBy})
		p.trouble.wasAheadBy = 0
	case p.Offset > p.Log.End && int64(p.AheadBy()) > wasAheadBy:
		p.openTrouble().wasAheadBy = int64(p.AheadBy())
	}
}
