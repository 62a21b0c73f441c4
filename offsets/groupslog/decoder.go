package groupslog

import (
	"strings"
	"time"

	"lagwatch/internal/text/pattern"
)

// Config says what a [Decoder] reads and reports. Sink and Topics are required.
type Config struct {
	Sink   Sink
	Topics TopicIndex

	GroupFilter pattern.Filter
	TopicFilter pattern.Filter

	// StartOffset is where in the log to start.
	StartOffset int64

	// ReportFrom spares the sink a log that can hold weeks of commits. Until a batch is this new, the
	// decoder only builds up its state. Then it reports that state, and each change from there on.
	ReportFrom time.Time
}

// A Decoder follows one partition of __consumer_offsets. It is not safe for concurrent use.
type Decoder struct {
	sink        Sink
	topics      TopicIndex
	groupFilter pattern.Filter
	topicFilter pattern.Filter
	reportFrom  int64 // Unix milliseconds
	reporting   bool

	next        int64 // the log offset to fetch next
	leaderEpoch int32 // of the last batch read
	recordCount int64 // since the last TakeRecordCount

	groups       map[string]*groupState // by groupState.key
	lastGroup    *groupState            // saves a lookup, since a group commits its partitions together
	lastCommit   lastCommit
	touched      []*groupState // by the batch being read
	transactions transactions

	// These buffers are reused.
	decompressed []byte
	members      []Member
}

// groupState is what the log holds for one group.
type groupState struct {
	key    string        // the name as the log has it, which may not be UTF-8
	name   string        // the name as it is reported
	topics []storedTopic // sorted by name

	classic     classicGroup
	epochGroups []*epochGroup // more than one only in the course of a change of protocol
	watched     WatchedTopics // the topics that its members are assigned

	changedAt      int64 // when its membership last changed, in Unix milliseconds
	pending        int32 // its commits in open transactions
	touched        bool  // it is in Decoder.touched
	membersChanged bool  // in the batch being read
	reported       bool  // the sink has heard of it
}

// NewDecoder makes a decoder that knows of no groups.
func NewDecoder(config Config) *Decoder {
	return &Decoder{
		sink:        config.Sink,
		topics:      config.Topics,
		groupFilter: config.GroupFilter,
		topicFilter: config.TopicFilter,
		reportFrom:  config.ReportFrom.UnixMilli(),
		next:        config.StartOffset,
		leaderEpoch: -1,
		groups:      map[string]*groupState{},
	}
}

// NextOffset returns the log offset to fetch next.
func (d *Decoder) NextOffset() int64 { return d.next }

// LastLeaderEpoch returns the leader epoch of the last batch read, or -1 before any. A broker that is
// sent this with a fetch says whether the log has since been truncated.
func (d *Decoder) LastLeaderEpoch() int32 { return d.leaderEpoch }

// TakeRecordCount returns how many records have been read since the last call.
func (d *Decoder) TakeRecordCount() int64 {
	count := d.recordCount
	d.recordCount = 0
	return count
}

// Close stops watching the decoder's topics. The decoder must not be used again.
func (d *Decoder) Close() {
	for _, g := range d.groups {
		g.watched.Replace(d.topics, nil)
		for _, t := range g.topics {
			d.topics.Watch(t.name.Value(), -1)
		}
	}
}

// group finds or adds the state of the group that a record's key names.
func (d *Decoder) group(key []byte) *groupState {
	if d.lastGroup != nil && d.lastGroup.key == string(key) {
		return d.lastGroup
	}
	g := d.groups[string(key)]
	if g == nil {
		g = &groupState{key: string(key)}
		g.name = strings.ToValidUTF8(g.key, "\uFFFD") // which is no copy, as ValidText would be
		d.groups[g.key] = g
		d.touch(g) // so that the group is forgotten again if the record leaves it empty
	}
	d.lastGroup = g
	return g
}

// hasGroupRecord is false for a group that only has commits, as when its consumers assign themselves partitions.
func (g *groupState) hasGroupRecord() bool { return g.classic.exists || len(g.epochGroups) > 0 }
