package offsets

import (
	"context"
	"encoding/binary"
	"slices"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

const (
	probePartitions = 200 // in one request, which is made once a second
	probeBytes      = 16 << 10
	batchHeader     = 61
)

// probe looks at the headers of the batches that stalled groups have yet to read. A broker sends
// the first partition a whole batch of any size, so each request settles one at the least.
func (in *inquirer) probe(ctx context.Context, questions []Question) error {
	asked, inOrder := onePerPartition(questions, probePartitions)
	l, req := in.watchlist.layout.Load(), kmsg.NewPtrFetchRequest()
	req.IsolationLevel = 1
	req.MaxBytes = 1 << 20 // only read_committed lists the aborted transactions
	for _, q := range inOrder {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.FetchOffset, p.PartitionMaxBytes, p.CurrentLeaderEpoch = q.Partition, q.Offset, probeBytes, l.leader(q.Topic, q.Partition).epoch
		req.Topics = append(req.Topics, kmsg.FetchRequestTopic{Topic: q.Topic, Partitions: []kmsg.FetchRequestTopicPartition{p}})
	}
	resp, err := kafka.Ask[*kmsg.FetchResponse](ctx, in.broker, req)
	if err != nil {
		return err
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if q, wasAsked := asked[topicPartition{t.Topic, p.Partition}]; wasAsked {
				in.settleTail(q, &p, q == inOrder[0])
			}
		}
	}
	return nil
}

func (in *inquirer) settleTail(q Question, p *kmsg.FetchResponseTopicPartition, first bool) {
	e := Event{Kind: KindNoRecords, Topic: q.Topic, Partition: q.Partition, Offset: q.Offset, To: q.Offset}
	switch kafkago.Error(p.ErrorCode) {
	case 0:
		if len(p.RecordBatches) < batchHeader && !first {
			return // its batch did not fit
		}
		e.To = firstRecord(q.Offset, p.RecordBatches, p.AbortedTransactions)
	case kafkago.TopicAuthorizationFailed:
		if q.End == q.Offset+1 {
			e.To = q.End
			e.Assumed = true
		}
	case kafkago.OffsetOutOfRange:
	default:
		return
	}
	if e.To > e.Offset {
		in.answer(q, e)
	} else {
		in.answer(q)
	}
}

// firstRecord gives the first offset from one on that may hold something for a consumer.
func firstRecord(from int64, data []byte, aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction) int64 {
	const attributesAt, lastDeltaAt, producerAt, countAt = 21, 23, 43, 57
	aborted = slices.Clone(aborted)
	for len(data) >= batchHeader && data[magicAt] == 2 {
		base, attributes := int64(binary.BigEndian.Uint64(data)), binary.BigEndian.Uint16(data[attributesAt:])
		producer := int64(binary.BigEndian.Uint64(data[producerAt:]))
		within := slices.IndexFunc(aborted, func(t kmsg.FetchResponseTopicPartitionAbortedTransaction) bool {
			return t.ProducerID == producer && t.FirstOffset <= base
		})
		switch {
		case attributes&controlBit != 0:
			if within >= 0 { // the marker ends it
				aborted = slices.Delete(aborted, within, within+1)
			}
		case binary.BigEndian.Uint32(data[countAt:]) == 0, attributes&transactionalBit != 0 && within >= 0:
		default:
			return max(from, base) // compaction may have left a gap before it
		}
		from = max(from, base+int64(binary.BigEndian.Uint32(data[lastDeltaAt:]))+1)
		data = data[min(int64(len(data)), lengthEnd+int64(binary.BigEndian.Uint32(data[lengthAt:]))):]
	}
	return from
}
