package offsets

import (
	"errors"
	"sync"
	"time"
)

// blindAfter is how long a shard may go unconfirmed. It outlasts a change of leader.
const blindAfter = 5 * time.Second

// A shard is the reading of one partition of __consumer_offsets. When its leader
// moves, two fetchers can hold it for a moment, so mu guards everything below it.
type shard struct {
	id int32

	mu        sync.Mutex
	topicID   [16]byte
	decoder   *decoder
	lastEpoch int32      // of the last batch read; -1 before any
	state     ShardState // changed only by Source.setState
	okAt      time.Time  // last caught up or, while loading, last answered
	trouble   error      // the latest reason why not
}

func (s *Source) newDecoder(id int32) *decoder {
	return newDecoder(id, time.Now().Add(-s.config.History), s.watchlist, func(offset int64, why error) {
		s.skipped.Add(1)
		s.skipLog.Do(func() {
			s.config.Log.Warn("skipped a record of "+offsetsTopic, "partition", id, "offset", offset, "reason", why)
		})
	})
}

// flush hands on what the shard's decoder has produced. The caller holds sh.mu.
func (s *Source) flush(sh *shard) {
	d := sh.decoder
	s.queue.push(d.events...)
	s.records.Add(d.records)
	d.records = 0
	clear(d.events)
	d.events = d.events[:0]
	if cap(d.events) > 2*flushAt {
		d.events = nil // a snapshot's worth is not needed again
	}
}

// setState reports a shard's state, and readiness the first time that all are live at
// once. The caller holds sh.mu.
func (s *Source) setState(sh *shard, e Event) {
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	if sh.state == Live {
		s.notLive++
	}
	if e.State == Live {
		s.notLive--
	}
	sh.state, e.Kind, e.Shard = e.State, KindSource, sh.id
	s.queue.push(e)
	if s.ready && s.notLive == 0 {
		s.config.Log.Info("every partition of " + offsetsTopic + " is caught up")
	}
	s.announceReady()
}

// announceReady needs stateMu.
func (s *Source) announceReady() {
	if s.notLive == 0 && !s.ready {
		s.ready = true
		s.queue.push(Event{Kind: KindReady})
	}
}

// restart reads a shard again from an offset, because what was read is no longer in
// its log. The caller holds sh.mu.
func (s *Source) restart(sh *shard, from int64, why string) {
	if sh.decoder.next > 0 {
		s.config.Log.Warn("reading a partition of "+offsetsTopic+" again", "partition", sh.id, "reason", why)
		s.setState(sh, Event{State: Loading, Reset: true})
	}
	sh.decoder.release()
	sh.decoder, sh.lastEpoch, sh.okAt = s.newDecoder(sh.id), -1, time.Now()
	sh.decoder.next = from
}

var (
	errNoLeader = errors.New("it has no leader; check that its brokers are up")
	errBehind   = errors.New("lagwatch is not keeping up with it; check lagwatch's CPU and its link to the broker")
)

// checkSight declares blind the shards that have gone unconfirmed for too long.
func (s *Source) checkSight() {
	l := s.watchlist.layout.Load()
	blinded := map[string][]int32{}
	for _, sh := range *s.shards.Load() {
		sh.mu.Lock()
		if sh.state != Blind && time.Since(sh.okAt) > blindAfter {
			why := sh.trouble
			if why == nil {
				why = errBehind
				if l.brokers[l.leader(offsetsTopic, sh.id).broker] == "" {
					why = errNoLeader
				}
			}
			s.setState(sh, Event{State: Blind, Reason: why.Error()})
			blinded[why.Error()] = append(blinded[why.Error()], sh.id)
		}
		sh.mu.Unlock()
	}
	for why, ids := range blinded {
		s.config.Log.Warn("cannot read "+offsetsTopic+", so its groups are not judged", "partitions", len(ids), "reason", why)
	}
}
