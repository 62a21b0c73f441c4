package offsets

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

// maxSkew is well under what would disturb the habits that are learned from the log's times.
const maxSkew = 5 * time.Second

// checkClock waits for a commit, whose time is its broker's: no request gives a broker's clock.
func (d *doctor) checkClock(ctx context.Context) (Verdict, string) {
	if d.method != FromTopic || d.config.Method == ByPolling {
		return Skipped, "only " + offsetsTopic + " shows the brokers' clocks"
	}
	skews := make(chan time.Duration, len(d.brokers))
	for _, b := range d.brokers {
		go func() {
			skew, err := clockSkew(ctx, b, d.layout)
			if err != nil {
				skew = -1
			}
			skews <- skew
		}()
	}
	worst := time.Duration(-1)
	for range d.brokers {
		worst = max(worst, <-skews)
	}
	switch {
	case worst < 0:
		return Skipped, "no group committed within a few seconds, so there was nothing to compare"
	case worst > maxSkew:
		return Lacking, fmt.Sprintf("a broker's clock is %s from this host's; run NTP on both", worst.Round(time.Second))
	default:
		return Passed, fmt.Sprint("within ", max(worst.Round(100*time.Millisecond), 100*time.Millisecond))
	}
}

func clockSkew(ctx context.Context, b *kafka.Broker, l *layout) (time.Duration, error) {
	const maxTimestampAt = 35
	ends, err := listOffsets(ctx, b, l.ledBy(b.ID, []string{offsetsTopic}), highWatermark)
	if err != nil {
		return 0, err
	}
	req := kmsg.NewPtrFetchRequest()
	req.MinBytes = 1
	req.MaxWaitMillis = 3000
	req.Topics = []kmsg.FetchRequestTopic{{Topic: offsetsTopic}}
	for tp, end := range ends.offsets {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition = tp.partition
		p.FetchOffset = end
		p.PartitionMaxBytes = probeBytes
		req.Topics[0].Partitions = append(req.Topics[0].Partitions, p)
	}
	for range 2 { // longer, in all, than the usual time between commits
		resp, err := kafka.Ask[*kmsg.FetchResponse](ctx, b, req)
		if err != nil {
			return 0, err
		}
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				if len(p.RecordBatches) >= batchHeader {
					return time.Since(time.UnixMilli(int64(binary.BigEndian.Uint64(p.RecordBatches[maxTimestampAt:])))).Abs(), nil
				}
			}
		}
	}
	return 0, errors.New("no commit")
}
