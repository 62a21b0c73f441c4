package offsets

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// formatVersion is the number in a recording's header.
const formatVersion = 1

// A recording's times lie in this range, which nanoseconds in an int64 can hold.
var (
	earliestTime = time.Date(1970, 1, 1, 0, 0, 0, 0, time.UTC)
	latestTime   = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

var kindNames = [...]string{
	KindTick: "tick", KindCommit: "commit", KindCommitDeleted: "commit_deleted",
	KindGroup: "group", KindGroupDeleted: "group_deleted",
	KindWatermarks: "watermarks", KindNoRecords: "no_records", KindTopicDeleted: "topic_deleted",
	KindSource: "source", KindReady: "ready", KindTransaction: "transaction",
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
	Share           bool            `json:"share,omitempty"`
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

// A lastTime is the last that was parsed. The lines of a step repeat theirs.
type lastTime struct {
	text string
	time time.Time
}

func (last *lastTime) parse(field, text string) (time.Time, error) {
	switch text {
	case "":
		return time.Time{}, nil
	case last.text:
		return last.time, nil
	}
	t, err := time.Parse(time.RFC3339Nano, strings.Replace(text, " ", "T", 1)) // RFC 3339 allows either
	if err != nil {
		t, err = time.Parse("2006-01-02T15:04:05Z0700", text) // as strftime's %z writes it
	}
	if err != nil || t.Before(earliestTime) || !t.Before(latestTime) {
		return time.Time{}, fmt.Errorf("%q is %.40q; write an RFC 3339 time from 1970 to 2199, such as 2026-01-31T03:00:00Z", field, text)
	}
	*last = lastTime{text, t.UTC()}
	return last.time, nil
}

func newEventLine(at string, e *Event) eventLine {
	line := eventLine{
		At: at, Kind: e.Kind.String(), Topic: e.Topic, TS: formatTime(e.TS), Asked: formatTime(e.Asked),
		Reason: e.Reason, Reset: e.Reset, Estimated: e.Estimated, Assumed: e.Assumed, Leader: e.Leader,
		Progress: e.Progress, TransactionalID: e.TransactionalID, Share: e.Share,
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
		line.Members = append([]Member{}, e.Members...)
		for i := range line.Members {
			if line.Members[i].Assigned == nil {
				line.Members[i].Assigned = map[string][]int32{}
			}
		}
	case KindGroupDeleted:
		line.Group = &e.Group
	case KindWatermarks:
		line.Partitions = make([]watermarkLine, len(e.Watermarks))
		for i := range e.Watermarks {
			w := &e.Watermarks[i]
			line.Partitions[i] = watermarkLine{Partition: &w.Partition, Start: w.Start, End: &w.End}
			if w.Stable < w.End {
				line.Partitions[i].Stable = &w.Stable
			}
		}
	case KindNoRecords:
		line.Partition = &e.Partition
		line.From = &e.Offset
		line.To = &e.To
	case KindTransaction:
		line.Partition = &e.Partition
		line.Offset = &e.Offset
	case KindSource:
		line.Shard, line.State = &e.Shard, e.State.String()
	}
	return line
}

// event checks a line of a known kind.
func (l *eventLine) event(kind Kind, last *lastTime) (Event, error) {
	e := Event{Kind: kind}
	var c lineCheck
	var tsErr, askedErr error
	e.TS, tsErr = last.parse("ts", l.TS)
	e.Asked, askedErr = last.parse("asked", l.Asked)
	if l.Shard != nil {
		e.Shard = natural(&c, "shard", l.Shard)
	}
	switch kind {
	case KindCommit:
		e.Group, e.Topic, e.Partition = required(&c, "group", l.Group), c.topic(l), natural(&c, "partition", l.Partition)
		e.Offset = required(&c, "offset", l.Offset)
	case KindCommitDeleted:
		e.Group, e.Topic, e.Partition = required(&c, "group", l.Group), c.topic(l), natural(&c, "partition", l.Partition)
	case KindGroup:
		e.Group = required(&c, "group", l.Group)
		e.Members = l.Members
		e.Share = l.Share
		if l.Generation != nil {
			e.Generation = *l.Generation
		}
	case KindGroupDeleted:
		e.Group = required(&c, "group", l.Group)
	case KindWatermarks:
		e.Topic, e.Estimated, e.Watermarks = c.topic(l), l.Estimated, c.watermarks(l.Partitions)
		if l.Leader != nil {
			e.Leader = new(natural(&c, "leader", l.Leader))
		}
	case KindNoRecords:
		e.Topic, e.Partition, e.Assumed = c.topic(l), natural(&c, "partition", l.Partition), l.Assumed
		e.Offset, e.To = natural(&c, "from", l.From), natural(&c, "to", l.To)
	case KindTransaction:
		e.Topic, e.Partition = c.topic(l), natural(&c, "partition", l.Partition)
		e.Offset = natural(&c, "offset", l.Offset)
		e.TransactionalID = l.TransactionalID
	case KindTopicDeleted:
		e.Topic = c.topic(l)
	case KindSource:
		state := slices.Index(shardStateNames[:], l.State)
		if state < 0 {
			return e, fmt.Errorf(`"state" is %.40q; write loading, live or blind`, l.State)
		}
		e.State = ShardState(state)
		e.Reason = l.Reason
		e.Reset = l.Reset
		e.Progress = min(max(l.Progress, 0), 1)
	}
	if c.problem != "" {
		return e, fmt.Errorf("a %s event needs %s", kind, c.problem)
	}
	return e, errors.Join(tsErr, askedErr)
}

// lineCheck remembers the first thing that a line lacks.
type lineCheck struct{ problem string }

func (c *lineCheck) need(format, field string) {
	if c.problem == "" {
		c.problem = fmt.Sprintf(format, field)
	}
}

func required[T any](c *lineCheck, field string, value *T) (v T) {
	if value == nil {
		c.need("the field %q", field)
		return v
	}
	return *value
}

func natural[T int32 | int64](c *lineCheck, field string, value *T) T {
	v := required(c, field, value)
	if v < 0 {
		c.need("%q to be 0 or more", field)
	}
	return v
}

func (c *lineCheck) topic(l *eventLine) string {
	if l.Topic == "" {
		c.need("the field %q", "topic")
	}
	return l.Topic
}

func (c *lineCheck) watermarks(lines []watermarkLine) []Watermark {
	marks := make([]Watermark, len(lines))
	for i, l := range lines {
		w := Watermark{Partition: natural(c, "partition", l.Partition), End: natural(c, "end", l.End)}
		w.Start = min(natural(c, "start", &l.Start), w.End)
		w.Stable = w.End
		if l.Stable != nil {
			w.Stable = min(natural(c, "stable", l.Stable), w.End)
		}
		marks[i] = w
	}
	return marks
}
