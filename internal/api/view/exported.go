package view

import (
	"math"

	"lagwatch/engine"
	"lagwatch/engine/model"
)

// These views are only for the series of other exporters.

// An Extent is the first and the next offset of one partition.
type Extent struct {
	Partition  int32
	Start, End int64
}

// Extents gives, by topic and in no order, the up-to-date watermarks of the topics that some group reads.
func Extents(e *engine.Engine) map[string][]Extent {
	topics := map[string][]Extent{}
	for name, t := range e.Cluster.Topics {
		if len(t.Readers) == 0 {
			continue
		}
		extents := make([]Extent, 0, len(t.Logs))
		for partition, l := range t.Logs {
			if e.Cluster.IsFresh(l) {
				extents = append(extents, Extent{Partition: partition, Start: l.Start, End: l.End})
			}
		}
		if len(extents) > 0 {
			topics[name] = extents
		}
	}
	return topics
}

// A Commit is a group's offset on one partition, with the member that is to move it.
type Commit struct {
	Group, Topic string
	Partition    int32
	Owner        *Member // nil if no partition of the group has one
	Offset       int64
	Lag          float64 // the high-watermark less the offset, whether or not those offsets hold records; NaN if that is stale
	LagAge       float64 // in seconds; NaN likewise
}

// AppendCommits appends those of a group, with each topic's together.
// Of a group whose members own partitions, it has only the partitions that are owned.
func AppendCommits(commits []Commit, e *engine.Engine, g *model.Group) []Commit {
	members := make([]Member, len(g.Members))
	for i, m := range g.Members {
		members[i] = Member{ID: m.ID, ClientID: m.ClientID, Host: m.GivenHost}
	}
	needsOwner := len(members) > 0 && !g.IsShareGroup
	for _, s := range g.Topics {
		for _, p := range s.Positions {
			if !p.Committed || !p.Log.Known() || (needsOwner && p.Owner == nil) {
				continue
			}
			commit := Commit{Group: g.Name, Topic: s.Topic.Name, Partition: p.Partition, Offset: p.Offset, Lag: math.NaN(), LagAge: math.NaN()}
			if needsOwner {
				commit.Owner = &members[p.Owner.Index]
			}
			if p.Fresh && e.Cluster.IsFresh(p.Log) {
				commit.Lag = float64(max(0, p.Log.End-p.Offset))
				commit.LagAge = p.LagAge
			}
			commits = append(commits, commit)
		}
	}
	return commits
}
