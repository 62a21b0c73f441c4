package offsets

import (
	"encoding/json"
	"time"
)

// A recording is JSON, one object to a line: a headerLine, and then an eventLine for each event.
// The lines of one step share their "at".

// formatVersion is the number in a recording's header.
const formatVersion = 1

// A recording's times lie in this range, so that they fit in an int64 of nanoseconds.
var (
	earliestTime = time.Date(1970, 1, 1, 0, 0, 0, 0, time.UTC)
	latestTime   = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

var kindNames = [...]string{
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
}

func (k Kind) String() string { return kindNames[k] }

type headerLine struct {
	Version *float64 `json:"lagwatch_recording"`
	Cluster string   `json:"cluster"`
	Poll    any      `json:"poll,omitempty"` // a duration such as "2s", or seconds
}

// eventLine is an event as a recording holds it. Pointers tell a missing field from a zero.
type eventLine struct {
	At              string          `json:"at"`
	Kind            string          `json:"kind"`
	Group           *string         `json:"group,omitempty"`
	Topic           string          `json:"topic,omitempty"`
	Partition       *int32          `json:"partition,omitempty"`
	Offset          *int64          `json:"offset,omitempty"`
	From            *int64          `json:"from,omitempty"`
	To              *int64          `json:"to,omitempty"`
	Generation      *int32          `json:"generation,omitempty"`
	Members         []Member        `json:"members,omitzero"`
	Partitions      []watermarkLine `json:"partitions,omitzero"`
	Shard           *int32          `json:"shard,omitempty"`
	State           string          `json:"state,omitempty"`
	Reason          string          `json:"reason,omitempty"`
	Progress        float32         `json:"progress,omitempty"`
	TransactionalID string          `json:"transactional_id,omitempty"`
	Habit           json.RawMessage `json:"habit,omitempty"`
	Share           bool            `json:"share,omitempty"`
	Polled          bool            `json:"polled,omitempty"`
	Reset           bool            `json:"reset,omitempty"`
	Estimated       bool            `json:"estimated,omitempty"`
	Assumed         bool            `json:"assumed,omitempty"`
	Leader          *int32          `json:"leader,omitempty"`
	Asked           string          `json:"asked,omitempty"`
	TS              string          `json:"ts,omitempty"`
}

type watermarkLine struct {
	Partition *int32 `json:"partition"`
	Start     int64  `json:"start"`
	End       *int64 `json:"end"`
	Stable    *int64 `json:"stable,omitempty"`
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// newEventLine makes the line for an event of the step at a time. The line points into e.
func newEventLine(at string, e *Event) eventLine {
	line := eventLine{
		At:              at,
		Kind:            e.Kind.String(),
		Topic:           e.Topic,
		TS:              formatTime(e.TS),
		Asked:           formatTime(e.Asked),
		Reason:          e.Reason,
		Reset:           e.Reset,
		Estimated:       e.Estimated,
		Assumed:         e.Assumed,
		Leader:          e.Leader,
		Progress:        e.Progress,
		TransactionalID: e.TransactionalID,
		Share:           e.Share,
		Polled:          e.Polled,
	}
	if e.Shard != 0 {
		line.Shard = &e.Shard
	}

	switch e.Kind {
	case KindCommit:
		line.Group = &e.Group
		line.Partition = &e.Partition
		line.Offset = &e.Offset
	case KindCommitDeleted:
		line.Group = &e.Group
		line.Partition = &e.Partition
	case KindGroup:
		line.Group = &e.Group
		line.Generation = &e.Generation
		line.Members = memberLines(e.Members)
	case KindGroupDeleted, KindGroupDenied:
		line.Group = &e.Group
	case KindHabit:
		line.Group = &e.Group
		line.Habit = json.RawMessage(e.Habit)
	case KindWatermarks:
		line.Partitions = watermarkLines(e.Watermarks)
	case KindNoRecords:
		line.Partition = &e.Partition
		line.From = &e.Offset
		line.To = &e.To
	case KindTransaction:
		line.Partition = &e.Partition
		line.Offset = &e.Offset
	case KindSource:
		line.Shard = &e.Shard
		line.State = e.State.String()
	}
	return line
}

// memberLines returns a copy that has no nil list or map, since JSON would leave those out or write null.
func memberLines(members []Member) []Member {
	lines := append([]Member{}, members...)
	for i := range lines {
		if lines[i].Assigned == nil {
			lines[i].Assigned = map[string][]int32{}
		}
	}
	return lines
}

// watermarkLines gives the stable offset only where a transaction is open.
func watermarkLines(watermarks []Watermark) []watermarkLine {
	lines := make([]watermarkLine, len(watermarks))
	for i := range watermarks {
		w := &watermarks[i]
		lines[i] = watermarkLine{Partition: &w.Partition, Start: w.Start, End: &w.End}
		if w.Stable < w.End {
			lines[i].Stable = &w.Stable
		}
	}
	return lines
}
