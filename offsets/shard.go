package offsets

import (
	"slices"
	"sync"
	"time"

	"lagwatch/internal/kafka"
)

// A shard is the reading of one partition of __consumer_offsets or, where groups are polled, of some
// of those. When its leader moves, two fetchers can hold it for a moment, so mu guards all but id.
type shard struct {
	id int32

	mu      sync.Mutex
	state   ShardState    // changed only by Source.setState
	decoder *shardDecoder // idle where groups are polled
	topicID kafka.TopicID // of the offsets topic whose log the decoder has read

	readSince time.Time // when a replica was given it to read
	healthyAt time.Time // when it was last caught up or, while loading, last answered
	lastErr   error     // why the last attempt to read it failed; nil if it did not

	reason   string    // why it is blind, as that was last reported
	reasonAt time.Time // when

	loaded           bool    // it has caught up at least once
	progress         float32 // of its loading, from 0 to 1
	reportedProgress float32

	unreliableUntil  time.Time // before then, being caught up does not count
	unreliableReason error

	retired  bool // its broker or its partition has gone, and it has no groups left
	awaited  bool // another replica has yet to hand it over
	released bool // it is no longer this replica's
}

// shard returns nil for a shard that the source does not have.
func (s *Source) shard(id int32) *shard {
	for _, sh := range *s.shards.Load() {
		if sh.id == id {
			return sh
		}
	}
	return nil
}

// addShards reports all the new shards as loading before any is read. Otherwise the first to catch up
// would make the source ready.
func (s *Source) addShards(ids []int32, awaited bool) {
	s.stateMu.Lock()
	defer s.stateMu.Unlock()

	shards := slices.Clone(*s.shards.Load())
	var events []Event
	for _, id := range ids {
		if s.shard(id) == nil {
			shards = append(shards, s.newShard(id, awaited))
			events = append(events, Event{Kind: KindSource, Shard: id, State: Loading})
		}
	}

	s.notLive += len(events)
	s.queue.push(events...)
	s.shards.Store(&shards)
}

func (s *Source) newShard(id int32, awaited bool) *shard {
	sh := &shard{id: id, healthyAt: time.Now(), awaited: awaited, decoder: s.newDecoder(id, 0)}
	if topic := s.metadata().Topics[kafka.OffsetsTopic]; topic != nil {
		sh.topicID = topic.ID
	}
	return sh
}

// flush queues the events that a shard's decoder has produced. The caller holds sh.mu.
func (s *Source) flush(sh *shard) {
	s.checkPlacement(sh)

	d := sh.decoder
	s.queue.push(d.events...)
	s.records.Add(d.TakeRecordCount())

	d.events = d.events[:0]
	if cap(d.events) > 4*flushEvents {
		d.events = nil // only reporting a whole log's state takes so much room
	}
}

// restart reads a shard again from an offset, because what was read is no longer in its log.
// The caller holds sh.mu.
func (s *Source) restart(sh *shard, from int64, reason string) {
	if sh.decoder.NextOffset() > 0 {
		s.config.Log.Warn("reading a partition of "+kafka.OffsetsTopic+" again", "partition", sh.id, "reason", reason)
		s.setState(sh, Event{State: Loading, Reset: true})
	}

	sh.decoder.Close()
	sh.decoder = s.newDecoder(sh.id, from)
	sh.healthyAt = time.Now()
	sh.loaded = false
	sh.progress = 0
	sh.reportedProgress = 0
}
