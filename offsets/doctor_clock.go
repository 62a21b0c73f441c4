package offsets

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

const (
	// maxSkew is well under what would disturb the habits that are learned from the log's times.
	maxSkew     = 5 * time.Second
	unknownSkew = time.Duration(-1)
)

// checkClock waits for a commit, whose timestamp is its broker's, because no request gives a broker's clock.
func (d *doctor) checkClock(ctx context.Context) (Verdict, string) {
	if d.method != FromTopic || d.config.Method == ByPolling {
		return Skipped, "only " + kafka.OffsetsTopic + " shows the brokers' clocks"
	}

	skews := make(chan time.Duration, len(d.brokers))
	for _, b := range d.brokers {
		go func() { skews <- clockSkew(ctx, b, d.metadata) }()
	}
	worst := unknownSkew
	for range d.brokers {
		worst = max(worst, <-skews)
	}

	switch {
	case worst == unknownSkew:
		return Skipped, "no group committed within a few seconds, so there was nothing to compare"
	case worst > maxSkew:
		return Lacking, fmt.Sprintf("a broker's clock is %s from this host's; run NTP on both", worst.Round(time.Second))
	default:
		const precision = 100 * time.Millisecond
		return Passed, fmt.Sprint("within ", max(worst.Round(precision), precision))
	}
}

// clockSkew returns how far a broker's clock is from this host's. It returns unknownSkew if a request
// fails, or no group commits in time.
func clockSkew(ctx context.Context, b *kafka.Broker, metadata *kafka.Metadata) time.Duration {
	ends, err := b.ListOffsets(ctx, metadata.LedBy(b.ID, []string{kafka.OffsetsTopic}), kafka.HighWatermark)
	if err != nil {
		return unknownSkew
	}

	req := nextCommitRequest(ends)
	for range 2 { // two waits outlast the usual time between commits
		resp, err := kafka.Ask[*kmsg.FetchResponse](ctx, b, req)
		if err != nil {
			return unknownSkew
		}
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				if batch, _, ok := kafka.PeekBatch(p.RecordBatches); ok {
					return time.Since(time.UnixMilli(batch.MaxTimestamp)).Abs()
				}
			}
		}
	}
	return unknownSkew
}

// nextCommitRequest waits at the ends of some partitions of the offsets topic.
func nextCommitRequest(ends kafka.ListedOffsets) *kmsg.FetchRequest {
	topic := kmsg.FetchRequestTopic{Topic: kafka.OffsetsTopic}
	for tp, end := range ends.Offsets {
		if end < 0 {
			continue
		}
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition = tp.Partition
		p.FetchOffset = end
		p.PartitionMaxBytes = probePartitionBytes
		topic.Partitions = append(topic.Partitions, p)
	}

	req := kmsg.NewPtrFetchRequest()
	req.MinBytes = 1
	req.MaxWaitMillis = 3000
	req.Topics = []kmsg.FetchRequestTopic{topic}
	return req
}
