package offsets

import (
	"slices"
	"time"

	"lagwatch/internal/kafka"
	"lagwatch/offsets/groupslog"
)

// A shardDecoder decodes one shard's log into events. It is the [groupslog.Sink] of its own decoder.
type shardDecoder struct {
	*groupslog.Decoder
	source *Source
	shard  int32

	events       []Event // not yet flushed
	missedCommit bool    // a commit may have been skipped since the fetcher last cleared this
}

func (s *Source) newDecoder(shard int32, from int64) *shardDecoder {
	d := &shardDecoder{source: s, shard: shard}
	d.Decoder = groupslog.NewDecoder(groupslog.Config{
		Sink:        d,
		Topics:      s.watchlist,
		GroupFilter: s.config.Groups,
		TopicFilter: s.config.Topics,
		StartOffset: from,
		ReportFrom:  time.Now().Add(-s.config.History),
	})
	return d
}

func (d *shardDecoder) Commit(c groupslog.Commit) {
	e := d.addEvent(KindCommit, c.Group, c.UnixMilli)
	e.Topic = c.Topic
	e.Partition = c.Partition
	e.Offset = c.Offset
}

func (d *shardDecoder) CommitDeleted(c groupslog.Commit) {
	e := d.addEvent(KindCommitDeleted, c.Group, c.UnixMilli)
	e.Topic = c.Topic
	e.Partition = c.Partition
}

func (d *shardDecoder) Group(g groupslog.Group) {
	e := d.addEvent(KindGroup, g.Name, g.UnixMilli)
	e.Generation = g.Generation
	e.Members = slices.Clone(g.Members)
	e.Share = g.Share
	if g.Share {
		d.source.shareGroups.Store(g.Name, nil)
	}
}

func (d *shardDecoder) GroupDeleted(name string, unixMilli int64) {
	d.addEvent(KindGroupDeleted, name, unixMilli)
	d.source.shareGroups.Delete(name)
}

func (d *shardDecoder) Skipped(skip groupslog.Skip) {
	if skip.MayHideCommit {
		d.missedCommit = true
	}
	d.source.skipped.Add(1)
	d.source.skipLog.Do(func() {
		d.source.config.Log.Warn("skipped a record of "+kafka.OffsetsTopic,
			"partition", d.shard, "offset", skip.Offset, "reason", skip.Reason)
	})
}

// addEvent returns the new event, for the caller to fill in. A time that no recording could hold is left out.
func (d *shardDecoder) addEvent(kind Kind, group string, unixMilli int64) *Event {
	d.events = append(d.events, Event{})
	e := &d.events[len(d.events)-1]
	e.Kind = kind
	e.Shard = d.shard
	e.Group = group
	if unixMilli > 0 && unixMilli < LatestTime.UnixMilli() {
		e.TS = time.UnixMilli(unixMilli)
	}
	return e
}
