package offsets

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"lagwatch/internal/kafka"
)

// A watermarkPoller asks one broker for the watermarks of the watched partitions that it leads.
type watermarkPoller struct {
	*Source
	broker *kafka.Broker
}

// logExtents is the answers to the three requests of one poll.
type logExtents struct{ ends, stables, starts kafka.ListedOffsets }

func (p *watermarkPoller) run(ctx context.Context) {
	warn := rate.Sometimes{Interval: time.Minute}
	for kafka.Sleep(ctx, p.untilNextPoll()) {
		err := p.poll(ctx)
		if err != nil && ctx.Err() == nil {
			p.requestFailed(ctx)
			warn.Do(func() { p.config.Log.Warn("cannot poll watermarks", "reason", p.broker.Unreachable(err)) })
		}
	}
}

func (p *watermarkPoller) poll(ctx context.Context) error {
	topics := p.metadata().LedBy(p.broker.ID, p.watchlist.topics())
	if len(topics) == 0 {
		return nil
	}

	askedAt := p.clock.now()
	extents, err := p.listExtents(ctx, topics)
	if err != nil {
		return err
	}
	if ends := extents.ends; ends.ErrorCode != 0 {
		p.requestFailed(ctx)
		p.config.Log.Debug("a partition gave no watermark",
			"broker", p.broker.ID, "topic", ends.ErrorTopic, "reason", ends.ErrorCode.Title())
	}

	events := make([]Event, 0, len(topics))
	for _, topic := range topics {
		watermarks := extents.watermarks(topic)
		if len(watermarks) == 0 {
			continue
		}
		events = append(events, Event{
			Kind:       KindWatermarks,
			Topic:      topic.Name,
			Watermarks: watermarks,
			Asked:      askedAt,
			Leader:     &p.broker.ID,
		})
	}
	p.queue.push(events...)
	return nil
}

// listExtents asks for the ends before the stable offsets. In the other order, the records that arrive in
// between would make every busy topic seem to have a transaction open.
func (p *watermarkPoller) listExtents(ctx context.Context, topics []kafka.LedTopic) (extents logExtents, err error) {
	extents.ends, err = p.broker.ListOffsets(ctx, topics, kafka.HighWatermark)
	if err != nil {
		return extents, err
	}
	extents.stables, err = p.broker.ListOffsets(ctx, topics, kafka.LastStable)
	if err != nil {
		return extents, err
	}
	extents.starts, err = p.broker.ListOffsets(ctx, topics, kafka.LogStart)
	return extents, err
}

// watermarks leaves out a partition that lacks any of its three offsets.
func (e *logExtents) watermarks(topic kafka.LedTopic) []Watermark {
	watermarks := make([]Watermark, 0, len(topic.Partitions))
	for _, partition := range topic.Partitions {
		tp := kafka.TopicPartition{Topic: topic.Name, Partition: partition.ID}
		end, hasEnd := e.ends.Lookup(tp)
		stable, hasStable := e.stables.Lookup(tp)
		start, hasStart := e.starts.Lookup(tp)
		if !hasEnd || !hasStable || !hasStart {
			continue
		}
		// The other two were sampled after the end, so they may have passed it.
		watermarks = append(watermarks, Watermark{
			Partition: partition.ID,
			Start:     min(start, end),
			End:       end,
			Stable:    min(stable, end),
		})
	}
	return watermarks
}
