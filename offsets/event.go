package offsets

import (
	"time"

	"lagwatch/offsets/groupslog"
)

// DefaultPoll is the time between two watermark polls unless another is chosen.
const DefaultPoll = 2 * time.Second

// PollLead is how long before a whole second a [Source] polls. An engine judges each group that has lag on every
// whole second, so it can then do that and judge the new watermarks in one go.
const PollLead = 100 * time.Millisecond

// UndatedAge is how old the first offsets of a group with no members are taken to be, where they are polled or scraped.
// Nothing dates them, and taking them for new would page for every group that died long ago.
const UndatedAge = 25 * time.Hour

// The times of events lie in this range, so that they fit in an int64 of nanoseconds.
var (
	EarliestTime = time.Date(1970, 1, 1, 0, 0, 0, 0, time.UTC)
	LatestTime   = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

// A Step is the events that lagwatch received at one time, in order.
type Step struct {
	At     time.Time
	Events []Event
}

// Earlier moves a step back in time. It changes its events in place.
func (s Step) Earlier(by time.Duration) Step {
	for i := 0; by != 0 && i < len(s.Events); i++ {
		for _, at := range []*time.Time{&s.Events[i].TS, &s.Events[i].Asked} {
			if !at.IsZero() {
				*at = at.Add(-by)
			}
		}
	}
	return Step{At: s.At.Add(-by), Events: s.Events}
}

// Kind says what an [Event] reports, and so which of its fields are set.
type Kind uint8

// The kinds of event. Each comment lists the fields that the kind sets.
const (
	KindTick          Kind = iota // none: it only advances time
	KindCommit                    // Shard, TS, Group, Topic, Partition, Offset
	KindCommitDeleted             // Shard, TS, Group, Topic, Partition
	KindGroup                     // Shard, TS, Group, Generation, Members, Share, Polled, Counted
	KindGroupDeleted              // Shard, TS, Group
	KindWatermarks                // Topic, Watermarks, Asked, TS, Estimated, Leader
	KindNoRecords                 // Topic, Partition, Offset, To, Assumed
	KindTopicDeleted              // Topic
	KindSource                    // Shard, State, Reason, Reset, Progress
	KindReady                     // none: every shard is live
	KindTransaction               // Topic, Partition, Offset, TransactionalID: the open transaction that starts there
	KindGroupDenied               // Shard, Group, Reason: nothing more can be learned of the group until its next event
	KindHabit                     // Group, Habit: what a live run knew of the group when its recording began
	KindAlert                     // Group, Alert: an alert that Prometheus had; the group is empty if that named none
)

// KindNames are the names of the kinds, which recordings hold.
var KindNames = [...]string{
	KindTick:          "tick",
	KindCommit:        "commit",
	KindCommitDeleted: "commit_deleted",
	KindGroup:         "group",
	KindGroupDeleted:  "group_deleted",
	KindWatermarks:    "watermarks",
	KindNoRecords:     "no_records",
	KindTopicDeleted:  "topic_deleted",
	KindSource:        "source",
	KindReady:         "ready",
	KindTransaction:   "transaction",
	KindGroupDenied:   "group_denied",
	KindHabit:         "habit",
	KindAlert:         "alert",
}

func (k Kind) String() string { return KindNames[k] }

// ShardState says how far a shard, one partition of __consumer_offsets, can be trusted.
// Where groups are polled, a shard is one broker's groups.
type ShardState uint8

// The states of a shard. Its groups are judged only while it is live.
const (
	Loading ShardState = iota // its history is being read
	Live                      // it is caught up
	Blind                     // it cannot be read, or has fallen behind
)

// ShardStateNames are the names of the states, which recordings hold.
var ShardStateNames = [...]string{Loading: "loading", Live: "live", Blind: "blind"}

func (s ShardState) String() string { return ShardStateNames[s] }

// An Event is one fact about the cluster. It is one flat struct, so that a commit
// costs no allocation. Its slices and maps are shared, and must not be changed.
type Event struct {
	Kind      Kind
	State     ShardState
	Reset     bool // the shard's log was truncated, and its groups will be read again
	Estimated bool // worked out from producers' timestamps
	Assumed   bool // taken for a transaction marker without reading the topic
	Polled    bool // the members come from a poll, so they are seen late, and a short stay may not be seen at all
	Share     bool // it is a share group, whose members hold partitions in common
	Counted   bool // only the number of members is known, and not who they are or what each reads

	Progress   float32 // of a shard that is loading, from 0 to 1
	Shard      int32
	Partition  int32
	Generation int32 // a classic group's generation, or a KIP-848 group's epoch

	// A commit needs only the fields up to here and these, which so share few lines of the processor's cache.
	Offset int64     // the next offset to read, or the first that holds no record
	TS     time.Time // the log record's time; zero means the step's
	Group  string
	Topic  string

	To     int64     // the first offset after those that hold no record
	Leader *int32    // the broker that gave the watermarks; nil if that is not known
	Asked  time.Time // when the watermarks were requested; zero means the step's time

	Reason          string // why a shard is blind, or a group denied
	TransactionalID string
	Habit           []byte // a JSON object that only an engine needs to read

	Members    []Member // the whole group, which replaces what was known
	Watermarks []Watermark
	Alert      *Alert
}

// An Alert is a time for which one of a team's own Prometheus rules fired. Recordings hold it as JSON, so no tag in it may change.
type Alert struct {
	Name     string    `json:"name"`
	Severity string    `json:"severity,omitempty"`
	From     time.Time `json:"from"`
	To       time.Time `json:"to"`
}

// A Member is one consumer of a group.
type Member = groupslog.Member

// A Watermark is the extent of one partition's log. Start <= End and Stable <= End.
type Watermark struct {
	Partition int32
	Start     int64
	End       int64 // the high-watermark
	Stable    int64 // the last stable offset: End unless a transaction is open
}

// A Header describes a stream of steps.
type Header struct {
	Cluster string
	Poll    time.Duration // the time between two watermark polls
	// Exporter is set if the steps are an exporter's scrapes. Nothing is known of the time between two of those.
	Exporter string
	Address
}

// An Address is where a cluster is. It holds no credential. Recordings hold it as JSON, so no tag in it may change.
type Address struct {
	Brokers string `json:"brokers,omitempty"` // separated by commas; empty if they are not known
	TLS     bool   `json:"tls,omitempty"`
}

// Flags gives the flags by which one of lagwatch's commands reaches the cluster.
func (a Address) Flags() (flags []string) {
	if a.Brokers != "" {
		flags = append(flags, "--brokers", a.Brokers)
	}
	if a.TLS {
		flags = append(flags, "--tls")
	}
	return flags
}
