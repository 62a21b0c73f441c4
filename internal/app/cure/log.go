package cure

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

// fetchBytes is asked for at a time. A broker sends a first batch that is larger all the same.
const fetchBytes = 1 << 20

// An Extent is the offsets that a partition holds. End is the high-watermark.
type Extent struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

func (c *Client) extent(ctx context.Context, tp kafka.TopicPartition) (e Extent, err error) {
	e.Start, err = c.offset(ctx, tp, kafka.LogStart)
	if err == nil {
		e.End, err = c.offset(ctx, tp, kafka.HighWatermark)
	}
	return e, err
}

func (c *Client) offset(ctx context.Context, tp kafka.TopicPartition, spec kafka.OffsetSpec) (offset int64, err error) {
	err = c.atLeader(ctx, tp, func(leader *kafka.Broker, epoch int32) error {
		listed, err := leader.ListOffsets(ctx, kafka.OnePartition(tp, epoch), spec)
		if err != nil {
			return leader.Unreachable(err)
		}
		offset = listed.Offsets[tp]
		return topicResource(tp.Topic).Err(listed.ErrorCode)
	})
	return offset, err
}

// ends gives the high-watermarks of many partitions, with one request to each broker. It leaves out those that give none.
func (c *Client) ends(ctx context.Context, topics []string) map[kafka.TopicPartition]int64 {
	ends := map[kafka.TopicPartition]int64{}
	for id := range c.metadata.Brokers {
		if led := c.metadata.LedBy(id, topics); len(led) > 0 {
			listed, _ := c.broker(id).ListOffsets(ctx, led, kafka.HighWatermark)
			maps.Copy(ends, listed.Offsets)
		}
	}
	return ends
}

// records yields a partition's records from an offset on, up to its end or its first open transaction.
// Those of aborted transactions are among them, since a consumer gets those too unless it is read_committed.
func (c *Client) records(ctx context.Context, tp kafka.TopicPartition, from, end int64) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for from < end {
			fetched, err := c.fetch(ctx, tp, from)
			if err != nil {
				yield(Record{}, err)
				return
			}
			next, wantsMore := eachRecord(tp, &fetched, from, yield)
			if !wantsMore || next == from {
				return
			}
			from = next
		}
	}
}

func (c *Client) fetch(ctx context.Context, tp kafka.TopicPartition, from int64) (fetched kmsg.FetchResponseTopicPartition, err error) {
	err = c.atLeader(ctx, tp, func(leader *kafka.Broker, epoch int32) error {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition = tp.Partition
		p.FetchOffset = from
		p.PartitionMaxBytes = fetchBytes
		p.CurrentLeaderEpoch = epoch
		req := kmsg.NewPtrFetchRequest()
		req.IsolationLevel = kafka.ReadCommitted // only this level lists the aborted transactions
		req.Topics = []kmsg.FetchRequestTopic{{Topic: tp.Topic, Partitions: []kmsg.FetchRequestTopicPartition{p}}}

		resp, err := kafka.Ask[*kmsg.FetchResponse](ctx, leader, req)
		if err != nil {
			return leader.Unreachable(err)
		}
		if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
			return fmt.Errorf("the broker left %s out of its answer", tp)
		}
		fetched = resp.Topics[0].Partitions[0]
		return topicResource(tp.Topic).Err(kafkago.Error(fetched.ErrorCode))
	})
	return fetched, err
}

// eachRecord yields the records of one fetch, and gives the offset at which the next begins.
func eachRecord(tp kafka.TopicPartition, fetched *kmsg.FetchResponseTopicPartition, from int64, yield func(Record, error) bool) (next int64, wantsMore bool) {
	aborted := kafka.Aborted(fetched.AbortedTransactions)
	unreadable := func(why error) (int64, bool) {
		yield(Record{}, fmt.Errorf("the records at offset %d of %s cannot be read: %w; skip moves a group past them with --to, and without --save", from, tp, why))
		return from, false
	}
	for data := fetched.RecordBatches; ; {
		batch, rest, err := kafka.CutBatch(data)
		if errors.Is(err, kafka.ErrPartialBatch) {
			return from, true
		}
		var body []byte
		if err == nil {
			body, err = batch.Records(new([]byte))
		}
		if err != nil {
			return unreadable(err)
		}

		isAborted := aborted.Follow(&batch)
		for len(body) > 0 && !batch.IsControl() {
			var r kmsg.Record
			var ok bool
			body, ok = kafka.CutRecord(&r, body)
			if !ok {
				return unreadable(errors.New("a record is cut off"))
			}
			offset := batch.BaseOffset + int64(r.OffsetDelta)
			if offset >= from && !yield(recordOf(tp, offset, batch.Timestamp(&r), &r, isAborted), nil) {
				return from, false
			}
		}
		from = max(from, batch.LastOffset+1)
		data = rest
	}
}
