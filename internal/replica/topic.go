package replica

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
	"lagwatch/internal/store"
)

const (
	maxBatch   = 8 << 20 // compressed; one group's changes must fit
	fetchBytes = 4 << 20
)

// Compaction passes over the newest segment, so that is kept small: each takeover reads it all.
var topicSettings = []kmsg.CreateTopicsRequestTopicConfig{
	{Name: "cleanup.policy", Value: new("compact")},
	{Name: "segment.bytes", Value: new(fmt.Sprint(64 << 20))},
	{Name: "max.message.bytes", Value: new(fmt.Sprint(maxBatch))},
}

// A topic is the replicas' state, in the first partition of a compacted topic. It is safe for concurrent use.
type topic struct {
	*cluster
	name   string
	log    *slog.Logger
	leader atomic.Pointer[leader] // nil when it must be found again
}

type leader struct {
	*kafka.Broker
	epoch int32
}

// withLeader makes the topic if there is none.
func (t *topic) withLeader(ctx context.Context, request func(*leader) error) error {
	l := t.leader.Load()
	if l == nil {
		partitions, b, err := t.partitions(ctx, t.name)
		switch {
		case errors.Is(err, kafkago.UnknownTopicOrPartition):
			return t.create(ctx)
		case errors.Is(err, kafkago.TopicAuthorizationFailed):
			return t.refused(int16(kafkago.TopicAuthorizationFailed))
		case err != nil:
			return err
		case b == nil:
			return t.refused(int16(kafkago.LeaderNotAvailable))
		}
		l = &leader{b, partitions[0].LeaderEpoch}
	}
	err := request(l)
	if err != nil {
		l = nil
	}
	t.leader.Store(l)
	return err
}

func (t *topic) refused(code int16) error {
	return refused(code, "the topic "+t.name, "grant lagwatch Read and Write on it, and Create unless it exists")
}

// create gives the topic as many replicas as Kafka keeps of the offsets. It always fails, since
// the brokers need a moment before the topic can be used.
func (t *topic) create(ctx context.Context) error {
	shards, _, err := t.partitions(ctx, offsetsTopic)
	if err != nil {
		return err
	}
	b, _ := t.next() // one that is not the controller refuses, where there is ZooKeeper, and the next is tried
	resp, err := ask[*kmsg.CreateTopicsResponse](ctx, b, &kmsg.CreateTopicsRequest{TimeoutMillis: 4000, Topics: []kmsg.CreateTopicsRequestTopic{
		{Topic: t.name, NumPartitions: 1, ReplicationFactor: int16(len(shards[0].Replicas)), Configs: topicSettings},
	}})
	if err != nil {
		return err
	}
	for _, made := range resp.Topics {
		if made.ErrorCode == 0 {
			t.log.Info("made the replicas' topic", "topic", t.name)
		} else if kafkago.Error(made.ErrorCode) != kafkago.TopicAlreadyExists {
			return fmt.Errorf("%w; or make it yourself, with one partition and cleanup.policy=compact", t.refused(made.ErrorCode))
		}
	}
	return t.refused(int16(kafkago.LeaderNotAvailable))
}

// checkCompacted passes a topic whose settings cannot be read.
func (t *topic) checkCompacted(ctx context.Context) error {
	resp, err := lookUp[*kmsg.DescribeConfigsResponse](ctx, t.cluster, &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: t.name, ConfigNames: []string{"cleanup.policy"}},
	}})
	if err != nil {
		return err
	}
	for _, resource := range resp.Resources {
		for _, setting := range resource.Configs {
			if setting.Value != nil && *setting.Value != "compact" {
				return fmt.Errorf("%s has cleanup.policy=%s, which would delete open incidents; %w, so set that to compact", t.name, *setting.Value, errUnusable)
			}
		}
	}
	return nil
}

// append returns once every in-sync replica has the batch.
func (t *topic) append(ctx context.Context, batch []byte) error {
	return t.withLeader(ctx, func(l *leader) error {
		resp, err := ask[*kmsg.ProduceResponse](ctx, l.Broker, &kmsg.ProduceRequest{Acks: -1, TimeoutMillis: 4000, Topics: []kmsg.ProduceRequestTopic{
			{Topic: t.name, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}}},
		}})
		if err != nil {
			return err
		} else if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
			return errNoAnswer
		}
		return t.refused(resp.Topics[0].Partitions[0].ErrorCode)
	})
}

var errNoAnswer = errors.New("the broker left the replicas' topic out of its answer")

func (t *topic) listOffset(ctx context.Context, timestamp int64) (offset int64, err error) {
	err = t.withLeader(ctx, func(l *leader) error {
		resp, err := ask[*kmsg.ListOffsetsResponse](ctx, l.Broker, &kmsg.ListOffsetsRequest{ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{
			{Topic: t.name, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{CurrentLeaderEpoch: l.epoch, Timestamp: timestamp}}},
		}})
		if err != nil {
			return err
		} else if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
			return errNoAnswer
		}
		offset = resp.Topics[0].Partitions[0].Offset
		return t.refused(resp.Topics[0].Partitions[0].ErrorCode)
	})
	return offset, err
}

// fetch waits a little for records from an offset on, and gives the offset after them.
func (t *topic) fetch(ctx context.Context, from int64, each func(store.Key, []byte)) (next int64, err error) {
	next = from
	err = t.withLeader(ctx, func(l *leader) error {
		req, p := kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopicPartition()
		p.FetchOffset = from
		p.CurrentLeaderEpoch = l.epoch
		p.PartitionMaxBytes = fetchBytes
		req.MinBytes, req.MaxBytes, req.MaxWaitMillis = 1, fetchBytes, int32((2 * time.Second).Milliseconds())
		req.Topics = []kmsg.FetchRequestTopic{{Topic: t.name, Partitions: []kmsg.FetchRequestTopicPartition{p}}}
		resp, err := ask[*kmsg.FetchResponse](ctx, l.Broker, req)
		if err != nil {
			return err
		} else if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
			return errNoAnswer
		}
		answer := resp.Topics[0].Partitions[0]
		next, err = decodeBatches(answer.RecordBatches, from, each)
		if err != nil {
			return fmt.Errorf("the topic %s: %w", t.name, err)
		}
		return t.refused(answer.ErrorCode)
	})
	return next, err
}

// scan gives the last value of each wanted key. It has all that was acknowledged before the call:
// a new leader's fetches can lack some of that, but its ListOffsets cannot.
func (t *topic) scan(ctx context.Context, wanted func(store.Key) bool) (state store.Changes, next int64, err error) {
	const earliest, latest = -2, -1
	end, err := t.listOffset(ctx, latest)
	if err == nil {
		next, err = t.listOffset(ctx, earliest)
	}
	for state = (store.Changes{}); err == nil && next < end; {
		from := next
		next, err = t.fetch(ctx, from, func(key store.Key, value []byte) {
			state[key] = value
			if value == nil || !wanted(key) {
				delete(state, key)
			}
		})
		if err == nil && next == from {
			t.leader.Store(nil)
			err = t.refused(int16(kafkago.OffsetNotAvailable))
		}
	}
	return state, next, err
}
