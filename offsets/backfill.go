package offsets

import (
	"context"
	"slices"
	"time"

	"lagwatch/internal/kafka"
)

const (
	// A lookup by time can cost a broker 3 ms, so they go in small requests with pauses between.
	lookupPartitions = 500
	lookupPause      = 20 * time.Millisecond
)

// backfillAges are how far before a partition's history its end is estimated.
var backfillAges = []time.Duration{
	0, 15 * time.Second, 30 * time.Second, time.Minute, 90 * time.Second, 2 * time.Minute, 3 * time.Minute, 5 * time.Minute, 7 * time.Minute,
	10 * time.Minute, 15 * time.Minute, 20 * time.Minute, 30 * time.Minute, 45 * time.Minute, time.Hour, 2 * time.Hour, 6 * time.Hour, 24 * time.Hour,
}

func (in *inquirer) backfill(ctx context.Context, questions []Question) error {
	asked, inOrder := onePerPartition(questions, lookupPartitions)
	ends, before := map[topicPartition]int64{}, inOrder[0].Before
	for tp, q := range asked {
		ends[tp] = q.End
		if q.Before.Before(before) {
			before = q.Before
		}
	}
	var events []Event
	for _, age := range backfillAges {
		found, err := in.estimate(ctx, in.broker, ends, before.Add(-age-time.Second))
		if err != nil {
			return err
		}
		events = append(events, found...)
	}
	for _, q := range inOrder {
		in.answer(q)
	}
	in.queue.push(events...)
	return nil
}

// estimate gives what some partitions' ends were at a past time, by their records' timestamps.
// ends holds what they were later on.
func (s *Source) estimate(ctx context.Context, b *kafka.Broker, ends map[topicPartition]int64, at time.Time) ([]Event, error) {
	l := s.watchlist.layout.Load()
	var events []Event
	for batch := range slices.Chunk(sortedPartitions(ends), lookupPartitions) {
		var topics []ledTopic
		for _, tp := range batch {
			if len(topics) == 0 || topics[len(topics)-1].name != tp.topic {
				topics = append(topics, ledTopic{name: tp.topic})
			}
			t := &topics[len(topics)-1]
			t.partitions = append(t.partitions, ledPartition{tp.partition, l.leader(tp.topic, tp.partition).epoch})
		}
		began := time.Now()
		found, err := listOffsets(ctx, b, topics, mark{timestamp: at.UnixMilli()})
		if err != nil {
			return nil, err
		}
		for _, t := range topics {
			e := Event{Kind: KindWatermarks, Topic: t.name, Estimated: true, TS: at}
			for _, p := range t.partitions {
				tp := topicPartition{t.name, p.id}
				if end, answered := found.offsets[tp]; answered {
					if end < 0 || end > ends[tp] { // nothing is that new
						end = ends[tp]
					}
					e.Watermarks = append(e.Watermarks, Watermark{Partition: p.id, End: end, Stable: end})
				}
			}
			events = append(events, e)
		}
		if !kafka.Sleep(ctx, max(lookupPause, time.Since(began))) { // so that it takes at most half of one broker thread
			return nil, ctx.Err()
		}
	}
	return events, nil
}
