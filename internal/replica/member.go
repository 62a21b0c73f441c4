package replica

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

const (
	session        = 10 * time.Second
	heartbeatEvery = time.Second
	// leaseFor ends a lease before the coordinator could give its shards away, with time for a message to leave.
	leaseFor = session - 2*time.Second
	// rebalanceTimeout outlasts a handover, which waits for messages in flight.
	rebalanceTimeout = time.Minute

	protocolType, protocolName = "lagwatch", "shards-1"
	offsetsTopic               = "__consumer_offsets"
)

// A member is a replica's place in a classic Kafka group. One goroutine calls join, and another beat.
type member struct {
	*cluster
	group string

	mu          sync.Mutex
	coordinator *kafka.Broker // nil when it must be found again
	id          string
	generation  int32
	outdated    bool      // the group has moved on from that generation
	heardAt     time.Time // when the last request that renewed its session was sent
	trouble     error     // why none has since
}

// lease says why the shards of the last assignment may be another's by now.
func (m *member) lease() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	// The monotonic clock stands still while a machine is suspended, and the wall clock can be set back.
	if max(time.Since(m.heardAt), time.Since(m.heardAt.Round(0))) < leaseFor {
		return nil
	}
	return fmt.Errorf("this replica is out of touch with its group: %w", cmp.Or(m.trouble, errors.New("it has sent no heartbeat in time")))
}

func (m *member) mustJoin() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.outdated
}

func (m *member) identity() (id string, generation int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.id, m.generation
}

func (m *member) become(id string, generation int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.id = id
	m.generation = generation
	m.outdated = false
	if id == "" {
		m.heardAt = time.Time{}
	}
}

func (m *member) refused(code int16) error {
	return refused(code, "the group "+m.group, "grant lagwatch Read on it")
}

func (m *member) findCoordinator(ctx context.Context) (*kafka.Broker, error) {
	m.mu.Lock()
	known := m.coordinator
	m.mu.Unlock()
	if known != nil {
		return known, nil
	}
	resp, err := lookUp[*kmsg.FindCoordinatorResponse](ctx, m.cluster, &kmsg.FindCoordinatorRequest{CoordinatorKey: m.group})
	if err != nil {
		return nil, err
	} else if resp.ErrorCode != 0 {
		return nil, m.refused(resp.ErrorCode)
	}
	return m.brokerAt(resp.Host, resp.Port), nil
}

// coordinate sends a request to the coordinator. code reads the error from its answer.
func coordinate[R kmsg.Response](ctx context.Context, m *member, req kmsg.Request, code func(R) int16) (resp R, err error) {
	b, err := m.findCoordinator(ctx)
	if err != nil {
		return resp, err
	}
	resp, err = ask[R](ctx, b, req)
	if err != nil {
		b = nil
	} else if err = m.refused(code(resp)); errors.Is(err, kafkago.NotCoordinatorForGroup) || errors.Is(err, kafkago.GroupCoordinatorNotAvailable) {
		b = nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.coordinator = b
	return resp, err
}

// join takes part in one rebalance. After [kafkago.UnknownMemberId] it joins as a new member, and
// must then claim nothing.
func (m *member) join(ctx context.Context, own claim) (a assignment, err error) {
	id, _ := m.identity()
	metadata, _ := json.Marshal(own) // nothing in it can fail
	joined, err := coordinate(ctx, m, &kmsg.JoinGroupRequest{
		Group: m.group, MemberID: id, SessionTimeoutMillis: int32(session.Milliseconds()), RebalanceTimeoutMillis: int32(rebalanceTimeout.Milliseconds()),
		ProtocolType: protocolType, Protocols: []kmsg.JoinGroupRequestProtocol{{Name: protocolName, Metadata: metadata}},
	}, func(r *kmsg.JoinGroupResponse) int16 { return r.ErrorCode })
	if err == nil {
		m.become(joined.MemberID, joined.Generation)
		a, err = m.sync(ctx, joined)
	}
	switch {
	case errors.Is(err, kafkago.MemberIDRequired) && id == "":
		m.become(joined.MemberID, 0)
		return m.join(ctx, own)
	case errors.Is(err, kafkago.UnknownMemberId):
		m.become("", 0)
	case errors.Is(err, kafkago.InconsistentGroupProtocol):
		err = fmt.Errorf("%s is the group of some other program; give --replica-group a name of its own", m.group)
	case errors.Is(err, kafkago.InvalidSessionTimeout):
		err = fmt.Errorf("the brokers refuse a session of %s; lower their group.min.session.timeout.ms", session)
	}
	return a, err
}

func (m *member) sync(ctx context.Context, joined *kmsg.JoinGroupResponse) (a assignment, err error) {
	req := &kmsg.SyncGroupRequest{Group: m.group, MemberID: joined.MemberID, Generation: joined.Generation, ProtocolType: new(protocolType), Protocol: new(protocolName)}
	if joined.LeaderID == joined.MemberID {
		req.GroupAssignment, err = m.lead(ctx, joined.Members)
		if err != nil {
			return a, err
		}
	}
	sent := time.Now()
	synced, err := coordinate(ctx, m, req, func(r *kmsg.SyncGroupResponse) int16 { return r.ErrorCode })
	if err != nil {
		return a, err
	} else if json.Unmarshal(synced.MemberAssignment, &a) != nil || a.Shards < 1 {
		return a, errors.New("the group's leader gave an assignment that cannot be read; check that only lagwatch uses " + m.group)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.renew(sent)
	return a, nil
}

func (m *member) lead(ctx context.Context, members []kmsg.JoinGroupResponseMember) ([]kmsg.SyncGroupRequestGroupAssignment, error) {
	shards, _, err := m.partitions(ctx, offsetsTopic)
	if err != nil {
		return nil, err
	}
	claims := make([]claim, len(members))
	for i, other := range members {
		if json.Unmarshal(other.ProtocolMetadata, &claims[i]) != nil {
			return nil, errors.New("a member's claim cannot be read; check that only lagwatch uses " + m.group)
		}
	}
	assignments := make([]kmsg.SyncGroupRequestGroupAssignment, len(members))
	for i, a := range plan(claims, len(shards)) {
		assignments[i].MemberID = members[i].MemberID
		assignments[i].MemberAssignment, _ = json.Marshal(a) // nothing in it can fail
	}
	return assignments, nil
}

// renew needs mu.
func (m *member) renew(sent time.Time) {
	m.trouble = nil
	if sent.After(m.heardAt) {
		m.heardAt = sent
	}
}

// beat goes on during a rebalance too, so that the shards which stay are judged throughout.
func (m *member) beat(ctx context.Context) {
	id, generation := m.identity()
	if generation == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout+heartbeatEvery)
	defer cancel()
	sent := time.Now()
	_, err := coordinate(ctx, m, &kmsg.HeartbeatRequest{Group: m.group, MemberID: id, Generation: generation}, func(r *kmsg.HeartbeatResponse) int16 { return r.ErrorCode })

	m.mu.Lock()
	defer m.mu.Unlock()
	if id != m.id || generation != m.generation {
		return
	}
	m.trouble = err
	switch {
	case err == nil:
		m.renew(sent)
	case errors.Is(err, kafkago.RebalanceInProgress):
		m.renew(sent)
		m.outdated = true
	case errors.Is(err, kafkago.UnknownMemberId):
		m.heardAt = time.Time{}
		m.outdated = true
	case errors.Is(err, kafkago.IllegalGeneration):
		m.outdated = true
	}
}

// leave spares the others the wait for its session to end.
func (m *member) leave(ctx context.Context) error {
	id, _ := m.identity()
	if id == "" {
		return nil
	}
	_, err := coordinate(ctx, m, &kmsg.LeaveGroupRequest{Group: m.group, MemberID: id, Members: []kmsg.LeaveGroupRequestMember{{MemberID: id}}},
		func(r *kmsg.LeaveGroupResponse) int16 { return r.ErrorCode })
	return err
}
