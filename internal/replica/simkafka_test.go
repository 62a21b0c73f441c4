package replica

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
	"lagwatch/internal/storage/store"
)

const simShards = 4

// A simKafka is a group coordinator and the state topic's leader, as far as replicas use them.
type simKafka struct {
	mu sync.Mutex

	members     map[string]*simMember
	joined      int // how many have ever
	generation  int32
	rebalancing bool
	assignments map[string][]byte // nil until the generation's leader has sent them
	owners      map[int32]string  // the replica that was last given each shard

	log     []entry // by offset; a record that compaction has dropped has no key
	batches map[int64][]byte
	changed chan struct{} // closed at each change
}

type simMember struct {
	metadata  []byte
	heardAt   time.Time
	isJoining bool
}

func newSimKafka() *simKafka {
	return &simKafka{
		members: map[string]*simMember{}, owners: map[int32]string{}, batches: map[int64][]byte{}, changed: make(chan struct{}),
	}
}

func (k *simKafka) announce() {
	close(k.changed)
	k.changed = make(chan struct{})
}

// await lets go of the lock until something changes, or some time has passed.
func (k *simKafka) await(ctx context.Context, d time.Duration) error {
	changed := k.changed
	k.mu.Unlock()
	defer k.mu.Lock()
	select {
	case <-changed:
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (k *simKafka) answer(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.advanceGroup()
	switch req := req.(type) {
	case *kmsg.MetadataRequest:
		topic := kmsg.MetadataResponseTopic{Partitions: make([]kmsg.MetadataResponseTopicPartition, simShards)}
		brokers := []kmsg.MetadataResponseBroker{{Host: "kafka", Port: 1}}
		return &kmsg.MetadataResponse{Brokers: brokers, Topics: []kmsg.MetadataResponseTopic{topic}}, nil
	case *kmsg.FindCoordinatorRequest:
		return &kmsg.FindCoordinatorResponse{Host: "kafka", Port: 1}, nil
	case *kmsg.JoinGroupRequest:
		return k.join(ctx, req)
	case *kmsg.SyncGroupRequest:
		return k.sync(ctx, req)
	case *kmsg.HeartbeatRequest:
		return &kmsg.HeartbeatResponse{ErrorCode: k.check(req.MemberID, req.Generation)}, nil
	case *kmsg.LeaveGroupRequest:
		k.evict(req.MemberID)
	case *kmsg.ProduceRequest:
		k.append(req.Topics[0].Partitions[0].Records)
		return &kmsg.ProduceResponse{Topics: []kmsg.ProduceResponseTopic{{Partitions: make([]kmsg.ProduceResponseTopicPartition, 1)}}}, nil
	case *kmsg.ListOffsetsRequest:
		var answer kmsg.ListOffsetsResponseTopicPartition
		if wantsEnd := req.Topics[0].Partitions[0].Timestamp == -1; wantsEnd {
			answer.Offset = int64(len(k.log))
		}
		topic := kmsg.ListOffsetsResponseTopic{Topic: req.Topics[0].Topic, Partitions: []kmsg.ListOffsetsResponseTopicPartition{answer}}
		return &kmsg.ListOffsetsResponse{Topics: []kmsg.ListOffsetsResponseTopic{topic}}, nil
	case *kmsg.FetchRequest:
		return k.fetch(ctx, req.Topics[0].Partitions[0].FetchOffset)
	}
	return req.ResponseKind(), nil
}

func (k *simKafka) evict(id string) {
	if k.members[id] != nil {
		delete(k.members, id)
		k.rebalancing = true
		k.announce()
	}
}

// advanceGroup ends the sessions that have run out, and the rebalance if every member has joined.
func (k *simKafka) advanceGroup() {
	haveJoined := len(k.members) > 0
	for id, m := range k.members {
		if !m.isJoining && time.Since(m.heardAt) > sessionTimeout {
			k.evict(id)
		} else if !m.isJoining {
			haveJoined = false
		}
	}
	if !k.rebalancing || !haveJoined {
		return
	}
	for _, m := range k.members {
		m.isJoining = false
		m.heardAt = time.Now()
	}
	k.generation++
	k.rebalancing = false
	k.assignments = nil
	k.announce()
}

// restart gives each member a new session, as a coordinator does when it loads a group.
func (k *simKafka) restart() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, m := range k.members {
		m.heardAt = time.Now()
	}
}

func (k *simKafka) check(id string, generation int32) int16 {
	m := k.members[id]
	switch {
	case m == nil:
		return int16(kafkago.UnknownMemberId)
	case generation != k.generation:
		return int16(kafkago.IllegalGeneration)
	}
	m.heardAt = time.Now()
	if k.rebalancing {
		return int16(kafkago.RebalanceInProgress)
	}
	return 0
}

func (k *simKafka) join(ctx context.Context, req *kmsg.JoinGroupRequest) (kmsg.Response, error) {
	id := req.MemberID
	if id == "" {
		k.joined++
		id = fmt.Sprint("member-", k.joined)
		k.members[id] = &simMember{metadata: req.Protocols[0].Metadata, heardAt: time.Now()}
		return &kmsg.JoinGroupResponse{ErrorCode: int16(kafkago.MemberIDRequired), MemberID: id}, nil
	}
	m := k.members[id]
	if m == nil {
		return &kmsg.JoinGroupResponse{ErrorCode: int16(kafkago.UnknownMemberId)}, nil
	}

	m.metadata = req.Protocols[0].Metadata
	m.isJoining = true
	k.rebalancing = true
	k.announce()
	before := k.generation
	for k.advanceGroup(); k.generation == before; k.advanceGroup() {
		if err := k.await(ctx, time.Second); err != nil {
			return nil, err
		}
	}

	resp := &kmsg.JoinGroupResponse{MemberID: id, Generation: k.generation}
	for _, other := range slices.Sorted(maps.Keys(k.members)) {
		resp.LeaderID = other
		resp.Members = append(resp.Members, kmsg.JoinGroupResponseMember{MemberID: other, ProtocolMetadata: k.members[other].metadata})
	}
	return resp, nil
}

func (k *simKafka) sync(ctx context.Context, req *kmsg.SyncGroupRequest) (kmsg.Response, error) {
	for {
		if code := k.check(req.MemberID, req.Generation); code != 0 {
			return &kmsg.SyncGroupResponse{ErrorCode: code}, nil
		}
		if k.assignments == nil && req.GroupAssignment != nil {
			k.assign(req.GroupAssignment)
		}
		if k.assignments != nil {
			return &kmsg.SyncGroupResponse{MemberAssignment: k.assignments[req.MemberID]}, nil
		}
		if err := k.await(ctx, time.Second); err != nil {
			return nil, err
		}
		k.advanceGroup()
	}
}

func (k *simKafka) assign(assignments []kmsg.SyncGroupRequestGroupAssignment) {
	k.assignments = map[string][]byte{}
	for _, given := range assignments {
		k.assignments[given.MemberID] = given.MemberAssignment
		var a assignment
		var member memberMetadata
		_ = json.Unmarshal(given.MemberAssignment, &a)
		_ = json.Unmarshal(k.members[given.MemberID].metadata, &member)
		for _, shard := range a.Owned {
			k.owners[shard] = member.ID
		}
	}
	k.announce()
}

func (k *simKafka) owner(shard int32) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.owners[shard]
}

func (k *simKafka) append(batch []byte) {
	k.put(int64(len(k.log)), slices.Clone(batch))
	_, _ = decodeBatches(batch, 0, func(e entry) { k.log = append(k.log, e) })
	k.announce()
}

func (k *simKafka) put(offset int64, batch []byte) {
	binary.BigEndian.PutUint64(batch, uint64(offset))
	k.batches[offset] = batch
}

// compact keeps the last record of each key.
func (k *simKafka) compact() {
	k.mu.Lock()
	defer k.mu.Unlock()
	clear(k.batches)
	seen := map[store.Key]bool{}
	for offset, e := range slices.Backward(k.log) {
		if !seen[e.key] {
			k.put(int64(offset), encodeBatch([]entry{e}, time.Now()))
		}
		seen[e.key] = true
	}
}

func (k *simKafka) fetch(ctx context.Context, from int64) (kmsg.Response, error) {
	if from == int64(len(k.log)) {
		if err := k.await(ctx, fetchWait); err != nil {
			return nil, err
		}
	}
	var answer kmsg.FetchResponseTopicPartition
	for offset := from; offset < int64(len(k.log)); offset++ {
		answer.RecordBatches = append(answer.RecordBatches, k.batches[offset]...)
	}
	return &kmsg.FetchResponse{Topics: []kmsg.FetchResponseTopic{{Partitions: []kmsg.FetchResponseTopicPartition{answer}}}}, nil
}

// askKafka is a process's side of a request. A write that is held up by a pause still arrives afterwards.
func (p *simProcess) askKafka(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	_, isWrite := req.(*kmsg.ProduceRequest)
	if isWrite {
		p.countEffect()
		time.Sleep(p.writeTime)
	}
	if err := p.awaitRunning(); err != nil {
		return nil, err
	}
	if !p.reachesKafka() || (isWrite && p.storeFault() != "") {
		kafka.Sleep(ctx, 100*time.Millisecond)
		return nil, errRefused
	}
	resp, err := p.kafka.answer(ctx, req)
	if err := p.awaitRunning(); err != nil {
		return nil, err
	}
	return resp, err
}
