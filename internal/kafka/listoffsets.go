package kafka

import (
	"context"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ReadCommitted is the isolation level that stops at the first open transaction.
const ReadCommitted = 1

// An OffsetSpec says which offset of a partition to ask for. A request may name a partition only
// once, so each spec takes a request of its own.
type OffsetSpec struct {
	timestamp int64 // Unix milliseconds, or one of Kafka's negative codes
	isolation int8
}

// The offsets that a broker has in memory.
var (
	HighWatermark = OffsetSpec{timestamp: -1}
	LastStable    = OffsetSpec{timestamp: -1, isolation: ReadCommitted}
	LogStart      = OffsetSpec{timestamp: -2}
)

// FirstSince asks for the first record whose timestamp is t or later. The broker has to read its log for that.
func FirstSince(t time.Time) OffsetSpec { return OffsetSpec{timestamp: t.UnixMilli()} }

// A LedTopic is some partitions of one topic, which all have the same leader.
type LedTopic struct {
	Name       string
	Partitions []LedPartition
}

// A LedPartition is a partition, with the epoch at which its leader is believed to be.
type LedPartition struct {
	ID          int32
	LeaderEpoch int32
}

// OnePartition makes the list for a request about a single partition.
func OnePartition(tp TopicPartition, leaderEpoch int32) []LedTopic {
	return []LedTopic{{Name: tp.Topic, Partitions: []LedPartition{{ID: tp.Partition, LeaderEpoch: leaderEpoch}}}}
}

// ListedOffsets is a broker's answer to ListOffsets.
type ListedOffsets struct {
	// Offsets has each partition that gave no error. The offset is -1 where the log has no such
	// offset, as when no record is as new as the time asked for.
	Offsets map[TopicPartition]int64

	ErrorCode  kafkago.Error // of the last partition that gave an error; 0 if none did
	ErrorTopic string        // that partition's topic
}

// Lookup returns a partition's offset, if the broker found one.
func (l ListedOffsets) Lookup(tp TopicPartition) (offset int64, found bool) {
	offset, answered := l.Offsets[tp]
	return offset, answered && offset >= 0
}

// listBuffers are reused, since each poll asks three times about every partition.
var listBuffers = sync.Pool{New: func() any { return new([]byte) }}

// ListOffsets asks in one request for an offset of each partition. The broker must be their leader.
func (b *Broker) ListOffsets(ctx context.Context, topics []LedTopic, spec OffsetSpec) (ListedOffsets, error) {
	req := kmsg.NewPtrListOffsetsRequest()
	req.IsolationLevel = spec.isolation
	req.Topics = make([]kmsg.ListOffsetsRequestTopic, 0, len(topics))
	count := 0
	for _, t := range topics {
		partitions := make([]kmsg.ListOffsetsRequestTopicPartition, len(t.Partitions))
		for i, p := range t.Partitions {
			partitions[i].Partition = p.ID
			partitions[i].CurrentLeaderEpoch = p.LeaderEpoch
			partitions[i].Timestamp = spec.timestamp
		}
		req.Topics = append(req.Topics, kmsg.ListOffsetsRequestTopic{Topic: t.Name, Partitions: partitions})
		count += len(partitions)
	}

	buf := listBuffers.Get().(*[]byte)
	defer listBuffers.Put(buf)
	resp, err := AskInto[*kmsg.ListOffsetsResponse](ctx, b, req, buf)
	if err != nil {
		return ListedOffsets{}, err
	}

	listed := ListedOffsets{Offsets: make(map[TopicPartition]int64, count)}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode != 0 {
				listed.ErrorCode = kafkago.Error(p.ErrorCode)
				listed.ErrorTopic = t.Topic
				continue
			}
			listed.Offsets[TopicPartition{Topic: t.Topic, Partition: p.Partition}] = p.Offset
		}
	}
	return listed, nil
}
