package offsets

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"lagwatch/internal/kafka"
)

// replicaShards are those of a replica that polls. A shard's groups can be on any brokers, so it has loaded once every
// broker has been polled for it. From then on it needs only the brokers that coordinate its groups.
type replicaShards struct {
	table *groupTable

	mu    sync.Mutex            // taken before the table's, and before a shard's
	polls map[int32]pollOutcome // the last of each broker
}

type pollOutcome struct {
	askedAt, endedAt time.Time
	err              error
}

// followBrokers has nothing to do, since the shards come from [Source.Assign].
func (*replicaShards) followBrokers(*kafka.Metadata) {}

func (*replicaShards) silence(int32) error {
	return errors.New("no broker answers in time; check that they are up")
}

func (r *replicaShards) recordPoll(broker int32, askedAt time.Time, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.polls[broker] = pollOutcome{askedAt: askedAt, endedAt: time.Now(), err: err}

	s := r.table.source
	assigned := s.assignment.Load()
	all := slices.Sorted(maps.Keys(s.metadata().Brokers))
	unanswered := r.unansweredGroups()
	needed := r.neededBrokers(all, assigned.Read)
	for _, sh := range *s.shards.Load() {
		sh.mu.Lock()
		if !sh.awaited && slices.Contains(assigned.Read, sh.id) {
			brokers := needed[sh.id]
			if !sh.loaded {
				brokers = slices.Concat(all, brokers)
			}
			fault := cmp.Or(r.firstFault(sh, brokers), unanswered[sh.id])
			sh.loaded = sh.loaded || fault == nil
			s.recordAttemptLocked(sh, fault)
		}
		sh.mu.Unlock()
	}
}

// unansweredGroups gives an error for each shard that has a known group of which no broker has told. Were the shard
// live without it, the group's alerts would end as removed.
func (r *replicaShards) unansweredGroups() map[int32]error {
	faults := map[int32]error{}
	for _, name := range r.table.source.sought.names() {
		shard := r.table.shardOf(name, kafka.NoBroker)
		if faults[shard] == nil && r.table.wants(name) {
			faults[shard] = fmt.Errorf("no broker answers for the group %.200q; check that its coordinator is up", name)
		}
	}
	return faults
}

// neededBrokers gives the coordinators of each shard's groups. A broker that coordinates none may get a new group at any
// time, so the first shard needs those too, and its blindness says when one cannot be polled.
func (r *replicaShards) neededBrokers(all, read []int32) map[int32][]int32 {
	t := r.table
	t.mu.Lock()
	defer t.mu.Unlock()
	needed := map[int32][]int32{}
	idle := slices.Clone(all)
	for _, g := range t.groups {
		if !slices.Contains(needed[g.shard], g.coordinator) {
			needed[g.shard] = append(needed[g.shard], g.coordinator)
			idle = slices.DeleteFunc(idle, func(broker int32) bool { return broker == g.coordinator })
		}
	}
	if len(read) > 0 {
		needed[read[0]] = append(needed[read[0]], idle...)
	}
	return needed
}

// firstFault returns nil if each of some brokers has been polled for a shard since that was last healthy. The caller holds sh.mu.
func (r *replicaShards) firstFault(sh *shard, brokers []int32) (fault error) {
	for _, broker := range brokers {
		switch poll := r.polls[broker]; {
		case r.table.source.metadata().Brokers[broker] == "" && broker != kafka.NoBroker:
			return brokerIsDown(broker)
		case poll.err != nil:
			return poll.err
		case fault == nil && (poll.askedAt.Before(sh.readSince) || poll.endedAt.Before(sh.healthyAt)):
			fault = brokerIsSilent(broker)
		}
	}
	return fault
}
