package offsets

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// blindAfter is how long a shard may go unconfirmed. It outlasts a change of leader.
const blindAfter = 5 * time.Second

// A shard is the reading of one partition of __consumer_offsets. When its leader
// moves, two fetchers can hold it for a moment, so mu guards everything below it.
type shard struct {
	id int32

	mu             sync.Mutex
	topicID        [16]byte
	decoder        *decoder   // nil where groups are polled
	lastEpoch      int32      // of the last batch read; -1 before any
	state          ShardState // changed only by Source.setState
	okAt           time.Time  // last caught up or, while loading, last answered
	trouble        error      // the latest reason why not
	loaded         bool       // it has caught up once
	progress, told float32    // of its loading, and what was last reported of that

	doubted      error // why it is not to be confirmed before doubtedUntil
	doubtedUntil time.Time
	retired      bool // it stood for a broker that has gone, and has no groups

	awaited, released bool // it is not this replica's yet, or not any more
}

func (s *Source) shard(id int32) *shard {
	shards := *s.shards.Load()
	if i := slices.IndexFunc(shards, func(sh *shard) bool { return sh.id == id }); i >= 0 {
		return shards[i]
	}
	return nil
}

// addShards announces all new shards before any is read, so that none is taken for the last.
// Where groups are polled, they stand for brokers.
func (s *Source) addShards(ids []int32, awaited bool) {
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	shards, groups := slices.Clone(*s.shards.Load()), s.groups.Load()
	var events []Event
	for _, id := range ids {
		if s.shard(id) != nil {
			continue
		}
		sh := &shard{id: id, lastEpoch: -1, okAt: time.Now(), awaited: awaited}
		if awaited || groups.shareOnly {
			sh.topicID, sh.decoder = cmp.Or(s.watchlist.layout.Load().topics[offsetsTopic], &topicLayout{}).id, s.newDecoder(sh)
		}
		shards = append(shards, sh)
		events = append(events, Event{Kind: KindSource, Shard: id, State: Loading})
	}
	s.notLive += len(events)
	s.queue.push(events...)
	s.shards.Store(&shards)
}

func (s *Source) newDecoder(sh *shard) *decoder {
	d := newDecoder(sh.id, time.Now().Add(-s.config.History), s.watchlist, func(offset int64, why error) {
		s.skipped.Add(1)
		s.skipLog.Do(func() {
			s.config.Log.Warn("skipped a record of "+offsetsTopic, "partition", sh.id, "offset", offset, "reason", why)
		})
	})
	d.groupFilter = s.config.Groups
	d.topicFilter = s.config.Topics
	return d
}

// doubt keeps a shard from being confirmed for a while. The caller holds sh.mu.
func (sh *shard) doubt(why error, d time.Duration) {
	sh.doubted, sh.doubtedUntil = why, time.Now().Add(d)
}

// confirm notes that a shard is caught up, unless there is a reason why not.
func (s *Source) confirm(sh *shard, trouble error) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	s.confirmLocked(sh, trouble)
}

func (s *Source) confirmLocked(sh *shard, trouble error) {
	sh.trouble = cmp.Or(trouble, s.lease(sh))
	if sh.trouble == nil && time.Now().Before(sh.doubtedUntil) {
		sh.trouble = sh.doubted
	}
	if sh.trouble != nil {
		return
	}
	sh.okAt = time.Now()
	if sh.state != Live {
		s.setState(sh, Event{State: Live})
	}
}

// flush hands on what the shard's decoder has produced. The caller holds sh.mu.
func (s *Source) flush(sh *shard) {
	s.checkPlace(sh)
	d := sh.decoder
	s.queue.push(d.events...)
	s.records.Add(d.records)
	d.records = 0
	clear(d.events)
	d.events = d.events[:0]
	if cap(d.events) > 4*flushAt {
		d.events = nil // a snapshot's worth is not needed again
	}
}

// setState reports a shard's state, and readiness the first time that all are live at
// once. The caller holds sh.mu.
func (s *Source) setState(sh *shard, e Event) {
	if sh.released {
		return
	}
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	if sh.state == Live {
		s.notLive++
	}
	if e.State == Live {
		s.notLive--
	}
	sh.state = e.State
	e.Kind = KindSource
	e.Shard = sh.id
	s.queue.push(e)
	if s.ready && s.notLive == 0 {
		s.config.Log.Info("every shard is caught up")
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
	sh.decoder = s.newDecoder(sh)
	sh.lastEpoch = -1
	sh.okAt = time.Now()
	sh.loaded = false
	sh.progress = 0
	sh.told = 0
	sh.decoder.next = from
}

// undecodableFor outlasts the wait before LagwatchBlind, so that even one missed commit is heard of.
const undecodableFor = 45 * time.Second

var (
	errUndecodable = errors.New("it holds commits that lagwatch cannot decode; upgrade lagwatch, or set the source to poll")
	errNoLeader    = errors.New("it has no leader; check that its brokers are up")
	errBehind      = errors.New("lagwatch is not keeping up with it; check lagwatch's CPU and its link to the broker")
)

// checkSight declares blind the shards that have gone unconfirmed for too long, and tells how
// far the others have loaded.
func (s *Source) checkSight() {
	blinded := map[string]int{}
	for _, sh := range *s.shards.Load() {
		sh.mu.Lock()
		limit := blindAfter
		if sh.decoder == nil {
			limit += 2 * s.config.Poll
		} else if sh.awaited && sh.trouble == nil {
			limit = awaitFor
		}
		switch {
		case sh.state != Blind && time.Since(sh.okAt) > limit && (!sh.retired || sh.state != Live):
			why := s.whyBlind(sh).Error()
			s.setState(sh, Event{State: Blind, Reason: why})
			blinded[why]++
		case sh.state == Loading && sh.progress > sh.told:
			sh.told = sh.progress
			s.setState(sh, Event{State: Loading, Progress: sh.progress})
		}
		sh.mu.Unlock()
	}
	for why, shards := range blinded {
		s.config.Log.Warn("cannot read commits, so some groups are not judged", "shards", shards, "reason", why)
	}
}

func (s *Source) whyBlind(sh *shard) error {
	l := s.watchlist.layout.Load()
	switch {
	case sh.trouble != nil:
		return sh.trouble
	case sh.awaited:
		return cmp.Or(s.lease(sh), errAwaited)
	case sh.decoder == nil:
		return fmt.Errorf("broker %d does not answer in time; check that it is up", sh.id)
	case l.brokers[l.leader(offsetsTopic, sh.id).broker] == "":
		return errNoLeader
	default:
		return errBehind
	}
}
