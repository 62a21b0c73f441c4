package offsets

import (
	"context"
	"maps"
	"slices"
	"time"

	"lagwatch/internal/kafka"
)

// A lookup by time can cost a broker 3 ms, so lookups go in small requests with pauses between them.
const (
	lookupPartitions = 500
	minLookupPause   = 20 * time.Millisecond
)

// backfillAges are the times, counted back from the start of a partition's known history, for which
// its end offset is estimated.
var backfillAges = []time.Duration{
	0, 15 * time.Second, 30 * time.Second, time.Minute, 90 * time.Second,
	2 * time.Minute, 3 * time.Minute, 5 * time.Minute, 7 * time.Minute, 10 * time.Minute,
	15 * time.Minute, 20 * time.Minute, 30 * time.Minute, 45 * time.Minute,
	time.Hour, 2 * time.Hour, 6 * time.Hour, 24 * time.Hour,
}

// partitionOffsets has an offset for each of some partitions.
type partitionOffsets map[kafka.TopicPartition]int64

// backfill answers Past questions, all from the earliest time that any of them names.
func (w *questionWorker) backfill(ctx context.Context, questions []Question) error {
	_, asked := onePerPartition(questions, lookupPartitions)
	ends := partitionOffsets{}
	before := asked[0].Before
	for _, q := range asked {
		ends[q.topicPartition()] = q.End
		if q.Before.Before(before) {
			before = q.Before
		}
	}

	var events []Event
	for _, age := range backfillAges {
		estimates, err := w.estimateEnds(ctx, w.broker, ends, before.Add(-age-time.Second))
		if err != nil {
			return err
		}
		events = append(events, estimates...)
	}

	for _, q := range asked {
		w.answer(q)
	}
	w.queue.push(events...)
	return nil
}

// estimateEnds works out, from their records' timestamps, where some partitions ended at a past time.
// laterEnds names the partitions, which b must lead, and gives where they ended at some time after that.
func (s *Source) estimateEnds(
	ctx context.Context, b *kafka.Broker, laterEnds partitionOffsets, at time.Time,
) ([]Event, error) {
	metadata := s.metadata()
	sorted := slices.SortedFunc(maps.Keys(laterEnds), kafka.TopicPartition.Compare)

	var events []Event
	for partitions := range slices.Chunk(sorted, lookupPartitions) {
		topics := groupByTopic(partitions, metadata)
		began := time.Now()
		found, err := b.ListOffsets(ctx, topics, kafka.FirstSince(at))
		if err != nil {
			return nil, err
		}
		for _, topic := range topics {
			events = append(events, Event{
				Kind:       KindWatermarks,
				Topic:      topic.Name,
				Watermarks: estimatedWatermarks(topic, found, laterEnds),
				Estimated:  true,
				TS:         at,
			})
		}

		// Pausing for as long as the request took keeps the cost to half of one broker thread.
		if !kafka.Sleep(ctx, max(minLookupPause, time.Since(began))) {
			return nil, ctx.Err()
		}
	}
	return events, nil
}

// groupByTopic arranges partitions for a request, with their leaders' epochs. They must be sorted.
func groupByTopic(partitions []kafka.TopicPartition, metadata *kafka.Metadata) (topics []kafka.LedTopic) {
	for _, tp := range partitions {
		if len(topics) == 0 || topics[len(topics)-1].Name != tp.Topic {
			topics = append(topics, kafka.LedTopic{Name: tp.Topic})
		}
		topic := &topics[len(topics)-1]
		leader := metadata.Leader(tp.Topic, tp.Partition)
		topic.Partitions = append(topic.Partitions, kafka.LedPartition{ID: tp.Partition, LeaderEpoch: leader.Epoch})
	}
	return topics
}

func estimatedWatermarks(topic kafka.LedTopic, found kafka.ListedOffsets, laterEnds partitionOffsets) []Watermark {
	var watermarks []Watermark
	for _, partition := range topic.Partitions {
		tp := kafka.TopicPartition{Topic: topic.Name, Partition: partition.ID}
		end, answered := found.Offsets[tp]
		if !answered {
			continue
		}
		if end < 0 || end > laterEnds[tp] { // no record up to the later end is that new
			end = laterEnds[tp]
		}
		watermarks = append(watermarks, Watermark{Partition: partition.ID, End: end, Stable: end})
	}
	return watermarks
}
