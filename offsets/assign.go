package offsets

import (
	"errors"
	"slices"
	"time"
	"unicode/utf16"

	"lagwatch/internal/kafka"
)

// NoShard can be awaited like a shard, by a replica that does not know its own shards yet.
const NoShard = -1

// handoverTimeout is how long an awaited shard takes to go blind. It outlasts the session of a replica
// that has died while owning the shard.
const handoverTimeout = 20 * time.Second

var (
	errAwaited   = errors.New("it has not been handed over; check the other replicas")
	errMisplaced = errors.New("this cluster does not place groups in " + kafka.OffsetsTopic +
		" as Apache Kafka does, so replicas cannot share them; run without --replica-group")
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
	abs := max(hash, -hash, 0) // as in Kafka, the lowest int32 gives 0
	return abs % int32(max(1, shards))
}

// Assign replaces the shards of a source that has a Lease. Those that are awaited are reported as
// loading, and not read yet. Once it returns, no other shard gives another event.
func (s *Source) Assign(read, awaited []int32) {
	wanted := slices.Concat(read, awaited)
	s.addShards(wanted, true)
	s.stateMu.Lock()
	s.notLive -= s.leftUnloaded
	s.leftUnloaded = 0
	s.stateMu.Unlock()

	for _, sh := range *s.shards.Load() {
		sh.mu.Lock()
		switch {
		case !slices.Contains(wanted, sh.id):
			s.release(sh)
		case sh.awaited && slices.Contains(read, sh.id):
			sh.awaited = false
			sh.healthyAt = time.Now()
			sh.lastErr = nil
			s.setState(sh, Event{State: Loading})
		}
		sh.mu.Unlock()
	}

	if groups := s.groupTable.Load(); groups != nil {
		groups.dropReleased()
	}
	s.watchlist.requestRefresh()
	s.announceReady()
}

// release removes a shard from the source. The caller holds sh.mu.
func (s *Source) release(sh *shard) {
	sh.decoder.Close()
	sh.decoder = s.newDecoder(sh.id, 0) // so that a fetch which is under way drops its response
	sh.released = true

	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	if sh.state != Live {
		s.leftUnloaded++
	}
	remaining := slices.DeleteFunc(slices.Clone(*s.shards.Load()), func(other *shard) bool { return other == sh })
	s.shards.Store(&remaining)
}

// lease says why this replica may not judge a shard. It returns nil if it may, or if there are no replicas.
func (s *Source) lease(sh *shard) error {
	if s.config.Lease == nil {
		return nil
	}
	return s.config.Lease(sh.id)
}

// checkPlacement marks a replica's shard as unreliable if a new commit in it is from a group that [ShardOf]
// puts elsewhere, since another replica would take that group for its own. Only the first event that is
// about to be flushed is checked. The caller holds sh.mu.
func (s *Source) checkPlacement(sh *shard) {
	if s.config.Lease == nil || !sh.loaded {
		return
	}
	events := sh.decoder.events
	if len(events) == 0 || events[0].Kind != KindCommit {
		return
	}
	if ShardOf(events[0].Group, s.watchlist.PartitionCount(kafka.OffsetsTopic)) != sh.id {
		sh.markUnreliable(errMisplaced, unreliableFor)
	}
}
