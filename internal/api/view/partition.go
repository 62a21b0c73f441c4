package view

import (
	"math"
	"slices"

	"lagwatch/engine"
	"lagwatch/engine/diagnose"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
)

// A Detail is a group with its members and partitions.
type Detail struct {
	Glance
	Members    []Member    `json:"members"`
	Partitions []Partition `json:"partitions"`
	Normal     []Envelope  `json:"normal"` // for each topic that it reads
}

// A Member is one consumer of a group.
type Member struct {
	ID       string `json:"id"`
	ClientID string `json:"client_id"`
	Host     string `json:"host"`

	Partitions int    `json:"partitions"` // how many it owns
	Shown      *Shown `json:"shown,omitempty"`
}

// A Partition is one group on one partition. A nil field is unknown or absent.
type Partition struct {
	Topic     string                  `json:"topic"`
	Partition int32                   `json:"partition"`
	Status    string                  `json:"status"` // ok, stale or abandoned
	Offset    *int64                  `json:"offset"`
	Start     *int64                  `json:"start"`
	End       *int64                  `json:"end"`
	Member    *string                 `json:"member"`
	Signals   map[string]series.Value `json:"signals"`
	Shown     *Shown                  `json:"shown,omitempty"`

	rank partitionRank
}

const partitionStale = "stale"

// A partitionRank is a partition's sort key: whether it is its group's worst, the age of its lag, and then its lag.
// The greater, the worse.
type partitionRank [3]float64

func rank(s measure.Subject, worst model.Place) partitionRank {
	switch {
	case s.Position == worst.Position:
		return partitionRank{1}
	case s.IsAbandoned():
		return partitionRank{0, math.NaN(), s.Reading().Lag} // NaN sorts below every number
	default:
		return partitionRank{0, s.Reading().LagAge, s.Reading().Lag}
	}
}

// compare puts the worse of two partitions first.
func (r partitionRank) compare(other partitionRank) int { return slices.Compare(other[:], r[:]) }

// DetailOf gives one group, with its partitions worst first.
func DetailOf(e *engine.Engine, name string) (Detail, bool) {
	g := e.Cluster.Groups[name]
	if g == nil {
		return Detail{}, false
	}
	detail := Detail{Glance: GlanceOf(e, g), Members: []Member{}, Partitions: []Partition{}, Normal: envelopes(e.Cluster, g)}
	for _, m := range g.Members {
		detail.Members = append(detail.Members, Member{ID: m.ID, ClientID: m.ClientID, Host: m.Host})
	}
	// The views are made topic by topic and sorted afterwards, so that each topic is sorted only once for its skews.
	worst := e.Meter.WorstPlace(g)
	for _, s := range partitionSubjects(e, g) {
		view := partitionView(e, s)
		view.rank = rank(s, worst)
		detail.Partitions = append(detail.Partitions, view)
	}
	slices.SortStableFunc(detail.Partitions, func(a, b Partition) int { return a.rank.compare(b.rank) })
	return detail, true
}

// HostsOf names the hosts on which a group's trouble lies.
func HostsOf(e *engine.Engine, name string) (hosts []string) {
	g := e.Cluster.Groups[name]
	if g == nil || g.Diagnosis.Cause == diagnose.None || g.Diagnosis.Cause.ProducerAtFault() {
		return nil
	}
	for _, p := range g.Places.Get() {
		if p.Owner != nil {
			hosts = append(hosts, p.Owner.Host)
		}
	}
	if len(g.Places.Get()) == 0 { // it concerns the whole group
		for _, m := range g.Members {
			hosts = append(hosts, m.Host)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

func partitionSubjects(e *engine.Engine, g *model.Group) []measure.Subject {
	return slices.DeleteFunc(slices.Collect(e.Meter.Group(g).Parts()), func(s measure.Subject) bool { return s.Position == nil })
}

func partitionView(e *engine.Engine, s measure.Subject) Partition {
	p := s.Position
	view := Partition{Topic: s.Subscription.Topic.Name, Partition: p.Partition, Status: "ok", Signals: signalValues(s)}
	if s.IsAbandoned() {
		view.Status = "abandoned"
	} else if !e.Cluster.IsFresh(p.Log) {
		view.Status = partitionStale
	}
	if p.Committed {
		view.Offset = new(p.Offset)
	}
	if p.Log.Known() {
		view.Start = new(p.Log.Start)
		view.End = new(p.Log.End)
	}
	if p.Owner != nil {
		view.Member = new(p.Owner.ID)
	}
	return view
}

// A Position is the main numbers of one group on one partition. It costs far less than a Partition.
type Position struct {
	Cluster, Group, Topic    string
	Partition                int32
	Committed                bool
	Offset, End              int64
	Lag, Behind              float64
	ProduceRate, ConsumeRate float64 // NaN if unknown
}

// AppendPositions appends those of a group's partitions that can be measured at present.
func AppendPositions(views []Position, e *engine.Engine, g *model.Group) []Position {
	for _, s := range g.Topics {
		for _, p := range s.Positions {
			if p.Fresh && e.Cluster.IsFresh(p.Log) {
				views = append(views, positionView(e, s, p))
			}
		}
	}
	return views
}

func positionView(e *engine.Engine, s *model.Subscription, p *model.Position) Position {
	return Position{
		Cluster:     e.Cluster.Name,
		Group:       s.Group.Name,
		Topic:       s.Topic.Name,
		Partition:   p.Partition,
		Committed:   p.Committed,
		Offset:      p.Offset,
		End:         p.Log.End,
		Lag:         p.Lag,
		Behind:      p.Behind(),
		ProduceRate: p.ProduceRate(),
		ConsumeRate: p.ConsumeRate,
	}
}
