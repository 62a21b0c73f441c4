package offsets

import (
	"context"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

const (
	probePartitions     = 200 // in one request, which is made once a second
	probePartitionBytes = 16 << 10
	probeResponseBytes  = 1 << 20
)

// probeTails answers Tail questions, from the headers of the batches that stalled groups have yet to read.
// Transaction markers and aborted records take up offsets, but are no lag.
//
// A broker sends the first partition a whole batch of any size, so each request answers at least one question.
func (w *questionWorker) probeTails(ctx context.Context, questions []Question) error {
	byPartition, asked := onePerPartition(questions, probePartitions)
	resp, err := kafka.Ask[*kmsg.FetchResponse](ctx, w.broker, probeRequest(asked, w.metadata()))
	if err != nil {
		return err
	}

	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			q, wasAsked := byPartition[kafka.TopicPartition{Topic: t.Topic, Partition: p.Partition}]
			if wasAsked {
				w.answerTail(q, &p, q == asked[0])
			}
		}
	}
	return nil
}

func probeRequest(questions []Question, metadata *kafka.Metadata) *kmsg.FetchRequest {
	req := kmsg.NewPtrFetchRequest()
	req.IsolationLevel = kafka.ReadCommitted // only this level lists the aborted transactions
	req.MaxBytes = probeResponseBytes
	for _, q := range questions {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition = q.Partition
		p.FetchOffset = q.Offset
		p.PartitionMaxBytes = probePartitionBytes
		p.CurrentLeaderEpoch = metadata.Leader(q.Topic, q.Partition).Epoch
		topic := kmsg.FetchRequestTopic{Topic: q.Topic, Partitions: []kmsg.FetchRequestTopicPartition{p}}
		req.Topics = append(req.Topics, topic)
	}
	return req
}

// answerTail leaves the question open if asking again could tell more.
func (w *questionWorker) answerTail(q Question, p *kmsg.FetchResponseTopicPartition, askedFirst bool) {
	e := Event{Kind: KindNoRecords, Topic: q.Topic, Partition: q.Partition, Offset: q.Offset, To: q.Offset}
	switch kafkago.Error(p.ErrorCode) {
	case 0:
		if len(p.RecordBatches) < kafka.BatchHeaderSize && !askedFirst {
			return // the partition's batch did not fit in the response
		}
		e.To = firstRecord(q.Offset, p.RecordBatches, p.AbortedTransactions)
	case kafkago.TopicAuthorizationFailed:
		// Without Read on the topic, a lag of exactly 1 is taken for a transaction marker.
		if q.End == q.Offset+1 {
			e.To = q.End
			e.Assumed = true
		}
	case kafkago.OffsetOutOfRange: // there is nothing to find out
	default:
		return
	}

	if e.To > e.Offset {
		w.answer(q, e)
	} else {
		w.answer(q)
	}
}

// firstRecord returns the first offset, at or after from, that may hold a record for a consumer.
func firstRecord(from int64, data []byte, aborted kafka.Aborted) int64 {
	for {
		batch, rest, ok := kafka.PeekBatch(data)
		if !ok || batch.Magic != kafka.BatchMagic {
			return from
		}
		isAborted := aborted.Follow(&batch)
		if !isAborted && !batch.IsControl() && batch.RecordCount > 0 {
			return max(from, batch.BaseOffset) // compaction may have left a gap before the batch
		}
		from = max(from, batch.LastOffset+1)
		data = rest
	}
}
