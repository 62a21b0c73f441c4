package offsets

import (
	"context"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/time/rate"

	"lagwatch/internal/kafka"
)

// A mark is a kind of ListOffsets question. A request may hold a partition only once,
// so each kind is a request of its own.
type mark struct {
	timestamp int64
	isolation int8
}

var (
	highWatermark = mark{timestamp: -1}
	lastStable    = mark{timestamp: -1, isolation: 1}
	logStart      = mark{timestamp: -2}
)

type ledTopic struct {
	name       string
	partitions []ledPartition
}

type ledPartition struct{ id, epoch int32 }

type listed struct {
	offsets map[topicPartition]int64 // -1 where nothing is as new as the time asked for
	refusal kafkago.Error            // of one partition that did not answer; 0 if all did
	topic   string                   // that partition's
}

func listOffsets(ctx context.Context, b *kafka.Broker, topics []ledTopic, m mark) (listed, error) {
	req := kmsg.NewPtrListOffsetsRequest()
	req.IsolationLevel = m.isolation
	asked := 0
	for _, t := range topics {
		partitions := make([]kmsg.ListOffsetsRequestTopicPartition, len(t.partitions))
		for i, p := range t.partitions {
			partitions[i] = kmsg.ListOffsetsRequestTopicPartition{Partition: p.id, CurrentLeaderEpoch: p.epoch, Timestamp: m.timestamp}
		}
		req.Topics = append(req.Topics, kmsg.ListOffsetsRequestTopic{Topic: t.name, Partitions: partitions})
		asked += len(partitions)
	}
	resp, err := b.Request(ctx, req, nil)
	if err != nil {
		return listed{}, err
	}
	answer := listed{offsets: make(map[topicPartition]int64, asked)}
	for _, t := range resp.(*kmsg.ListOffsetsResponse).Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode != 0 {
				answer.refusal = kafkago.Error(p.ErrorCode)
				answer.topic = t.Topic
			} else if p.Offset >= 0 || m.timestamp >= 0 {
				answer.offsets[topicPartition{t.Topic, p.Partition}] = p.Offset
			}
		}
	}
	return answer, nil
}

// A poller asks one broker for watermarks, so that a slow broker delays no other.
type poller struct {
	*Source
	broker *kafka.Broker
	warn   rate.Sometimes
}

func (p *poller) run(ctx context.Context) {
	p.warn.Interval = time.Minute
	for kafka.Sleep(ctx, p.untilBeat()) {
		if err := p.poll(ctx); err != nil && ctx.Err() == nil {
			p.failed(ctx)
			p.warn.Do(func() { p.config.Log.Warn("cannot poll watermarks", "reason", p.broker.Unreachable(err)) })
		}
	}
}

func (p *poller) poll(ctx context.Context) error {
	topics := p.watchlist.layout.Load().ledBy(p.broker.ID, p.watchlist.topics())
	if len(topics) == 0 {
		return nil
	}
	asked := p.clock.now()
	// The end goes first: after the stable offset, it would show every busy topic as in a transaction.
	var answers [3]listed
	for i, m := range [...]mark{highWatermark, lastStable, logStart} {
		var err error
		answers[i], err = listOffsets(ctx, p.broker, topics, m)
		if err != nil {
			return err
		}
	}
	if a := answers[0]; a.refusal != 0 {
		p.failed(ctx)
		p.config.Log.Debug("a partition gave no watermark", "broker", p.broker.ID, "topic", a.topic, "reason", a.refusal.Title())
	}

	events := make([]Event, 0, len(topics))
	for _, t := range topics {
		marks := make([]Watermark, 0, len(t.partitions))
		for _, partition := range t.partitions {
			tp := topicPartition{t.name, partition.id}
			end, hasEnd := answers[0].offsets[tp]
			stable, hasStable := answers[1].offsets[tp]
			start, hasStart := answers[2].offsets[tp]
			if hasEnd && hasStable && hasStart {
				marks = append(marks, Watermark{Partition: partition.id, Start: min(start, end), End: end, Stable: min(stable, end)})
			}
		}
		if len(marks) > 0 {
			events = append(events, Event{Kind: KindWatermarks, Topic: t.name, Watermarks: marks, Asked: asked, Leader: &p.broker.ID})
		}
	}
	p.queue.push(events...)
	return nil
}
