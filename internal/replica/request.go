package replica

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

// ask is [kafka.Ask], with a failure worded for the user.
func ask[R kmsg.Response](ctx context.Context, b *kafka.Broker, req kmsg.Request) (R, error) {
	resp, err := kafka.Ask[R](ctx, b, req)
	if err != nil {
		return resp, b.CannotReach(err)
	}
	return resp, nil
}

// countShards asks how many partitions the offsets topic has.
func countShards(ctx context.Context, cluster *kafka.Cluster) (int, error) {
	topic, _, err := cluster.LookUpTopic(ctx, kafka.OffsetsTopic)
	if err != nil {
		return 0, err
	}
	return len(topic.Leaders), nil
}
