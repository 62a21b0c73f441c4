package model

import (
	"maps"
	"math"
	"slices"

	"lagwatch/engine/alerting"
	"lagwatch/engine/framework"
	"lagwatch/engine/normal"
	"lagwatch/engine/series"
	"lagwatch/engine/topiclog"
)

// A Topic is shared by all the groups that read it.
type Topic struct {
	Name     string
	Source   string // what its name says that it takes the failed records of; else empty
	Role     framework.Role
	Logs     map[int32]*PartitionLog
	Readers  []*Subscription
	Watched  *WatchedLog // nil unless a rule of log scope watches it
	PolledAt series.Timestamp
	poll     poll
	Writes   normal.Traffic
	Unsaved  bool // Writes is worth storing again
	IsStored bool

	FirstPolledAt series.Timestamp
	grewAt        series.Timestamp // when it was last seen to get new partitions
}

// A WatchedLog is a topic as the rules of log scope judge it, whether or not a group reads it.
type WatchedLog struct {
	Topic *Topic
	Due   series.Timestamp // when to judge it
	Judged
	alerting.Tally
}

// A PartitionLog is one partition's log, with what the engine needs to decide whether to trust it.
type PartitionLog struct {
	GraceEndsAt series.Timestamp // when to trust it again, after its watermarks were stale
	topiclog.Log
	Leader  int32 // the broker that gave its last watermark, or diagnose.NoLeader
	isNew   bool  // it was added to its topic while that was watched
	AddedAt series.Timestamp
}

// Retained counts the offsets that a topic holds.
func (t *Topic) Retained() (offsets float64) {
	for _, l := range t.Logs {
		offsets += float64(l.End - l.Start)
	}
	return offsets
}

// Traffic implements [linking.Traffic]. It adds the partitions in order, because that decides how floats are rounded.
func (t *Topic) Traffic(from, to series.Timestamp) float64 {
	total := math.NaN()
	for _, partition := range slices.Sorted(maps.Keys(t.Logs)) {
		total = series.Sum(total, t.Logs[partition].Ends.Rate(from, to))
	}
	return total
}
