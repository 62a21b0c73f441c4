package offsets

import (
	"errors"
	"slices"
	"time"
	"unicode/utf16"
)

// NoShard can be awaited like a shard, by a replica that does not know its own yet.
const NoShard = -1

// awaitFor outlasts the session of a replica that has died holding a shard.
const awaitFor = 20 * time.Second

var (
	errAwaited   = errors.New("it has not been handed over; check the other replicas")
	errMisplaced = errors.New("this cluster does not place groups in " + offsetsTopic + " as Apache Kafka does, so replicas cannot share them; run without --replica-group")
)

// ShardOf gives the partition of __consumer_offsets in which Kafka keeps a group, by Java's string hash.
func ShardOf(group string, shards int) int32 {
	var hash int32
	var units [2]uint16
	for _, r := range group {
		for _, unit := range utf16.AppendRune(units[:0], r) {
			hash = 31*hash + int32(unit)
		}
	}
	return max(hash, -hash, 0) % int32(max(1, shards))
}

// Assign replaces the shards of a source that has a Lease. Those that are awaited are reported as
// loading, and not read yet. Once it returns, no other shard gives another event.
func (s *Source) Assign(read, awaited []int32) {
	wanted := slices.Concat(read, awaited)
	s.addShards(wanted, true)
	for _, sh := range *s.shards.Load() {
		sh.mu.Lock()
		switch {
		case !slices.Contains(wanted, sh.id):
			s.release(sh)
		case sh.awaited && slices.Contains(read, sh.id):
			sh.awaited = false
			sh.okAt = time.Now()
			sh.trouble = nil
			s.setState(sh, Event{State: Loading})
		}
		sh.mu.Unlock()
	}
	if groups := s.groups.Load(); groups != nil {
		groups.dropReleased()
	}
	s.watchlist.askForLayout()
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	s.announceReady()
}

// release needs sh.mu.
func (s *Source) release(sh *shard) {
	sh.decoder.release()
	sh.decoder = s.newDecoder(sh)
	sh.released = true // a fetch that is under way sees that it is too late
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	if sh.state != Live {
		s.notLive--
	}
	s.shards.Store(new(slices.DeleteFunc(slices.Clone(*s.shards.Load()), func(other *shard) bool { return other == sh })))
}

func (s *Source) lease(sh *shard) error {
	if s.config.Lease == nil {
		return nil
	}
	return s.config.Lease(sh.id)
}

// checkPlace doubts a shard with a new commit whose group another replica would take for its own. It needs sh.mu.
func (s *Source) checkPlace(sh *shard) {
	if events := sh.decoder.events; s.config.Lease != nil && sh.loaded && len(events) > 0 && events[0].Kind == KindCommit &&
		ShardOf(events[0].Group, s.watchlist.partitions(offsetsTopic)) != sh.id {
		sh.doubt(errMisplaced, undecodableFor)
	}
}
