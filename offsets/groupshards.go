package offsets

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"lagwatch/internal/kafka"
)

// polledShards turn the polls of brokers into the states of shards.
type polledShards interface {
	followBrokers(*kafka.Metadata)
	// recordPoll is called once the poll's events are in the queue.
	recordPoll(broker int32, askedAt time.Time, err error)
	// silence says why no poll has been recorded for a shard.
	silence(shard int32) error
}

func brokerIsSilent(id int32) error {
	return fmt.Errorf("broker %d does not answer in time; check that it is up", id)
}

func brokerIsDown(id int32) error {
	return fmt.Errorf("broker %d is down, and no other has taken over its groups", id)
}

// brokerShards are those of a lagwatch that runs alone. Each is one broker's groups.
type brokerShards struct{ table *groupTable }

// followBrokers adds a shard for each new broker. That of a broker which has gone is left to go blind until all its
// groups have moved to other brokers, and then counts as live.
func (b brokerShards) followBrokers(metadata *kafka.Metadata) {
	s := b.table.source
	s.addShards(slices.Sorted(maps.Keys(metadata.Brokers)), false)
	for _, sh := range *s.shards.Load() {
		if metadata.Brokers[sh.id] != "" {
			continue
		}
		retired := !b.table.hasGroupsOn(sh.id)
		sh.mu.Lock()
		sh.retired = retired
		sh.mu.Unlock()
		if retired {
			s.recordAttempt(sh, nil)
		} else {
			s.recordAttempt(sh, brokerIsDown(sh.id))
		}
	}
}

func (b brokerShards) recordPoll(broker int32, _ time.Time, err error) {
	b.table.source.recordAttempt(b.table.source.shard(broker), err)
}

func (brokerShards) silence(shard int32) error { return brokerIsSilent(shard) }
