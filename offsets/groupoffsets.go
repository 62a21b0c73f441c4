package offsets

import (
	"context"
	"errors"
	"slices"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

// manyGroupsVersion is the first version of OffsetFetch that takes more than one group.
const manyGroupsVersion = 8

// groupOffsets is a broker's answer about one group. If errorCode is not 0, offsets may be incomplete.
type groupOffsets struct {
	errorCode int16
	offsets   partitionOffsets
}

func (g *groupOffsets) add(topic string, partition int32, offset int64, errorCode int16) {
	if g.offsets == nil {
		g.offsets = partitionOffsets{}
	}
	switch kafkago.Error(errorCode) {
	case 0:
		if offset >= 0 {
			g.offsets[kafka.TopicPartition{Topic: topic, Partition: partition}] = offset
		}
	case kafkago.TopicAuthorizationFailed, kafkago.UnknownTopicOrPartition:
		// One topic that cannot be seen does not spoil the group's others.
	default:
		g.errorCode = errorCode
	}
}

// fetchGroupOffsets asks a coordinator for the offsets of its groups, and returns them by group.
func fetchGroupOffsets(ctx context.Context, b *kafka.Broker, groups groupsByType) (map[string]groupOffsets, error) {
	version, err := b.Version(ctx, kmsg.OffsetFetch)
	if err != nil {
		return nil, err
	}
	perRequest := groupsPerRequest
	if version < manyGroupsVersion {
		perRequest = 1
	}

	answers := map[string]groupOffsets{}
	committing := slices.Concat(groups[classicGroup], groups[consumerGroup], groups[streamsGroup])
	for names := range slices.Chunk(committing, perRequest) {
		if err := fetchCommits(ctx, b, names, answers); err != nil {
			return nil, err
		}
	}
	for names := range slices.Chunk(groups[shareGroup], groupsPerRequest) {
		if err := fetchShareOffsets(ctx, b, names, answers); err != nil {
			return nil, err
		}
	}
	return answers, nil
}

func fetchCommits(ctx context.Context, b *kafka.Broker, names []string, into map[string]groupOffsets) error {
	req := kmsg.NewPtrOffsetFetchRequest()
	req.Group = names[0] // before manyGroupsVersion
	for _, name := range names {
		req.Groups = append(req.Groups, kmsg.OffsetFetchRequestGroup{Group: name, MemberEpoch: -1})
	}
	resp, err := kafka.Ask[*kmsg.OffsetFetchResponse](ctx, b, req)
	if err != nil {
		return err
	}

	if resp.Version < manyGroupsVersion {
		answer := groupOffsets{errorCode: resp.ErrorCode}
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				answer.add(t.Topic, p.Partition, p.Offset, p.ErrorCode)
			}
		}
		into[names[0]] = answer
	}
	for _, g := range resp.Groups {
		answer := groupOffsets{errorCode: g.ErrorCode}
		for _, t := range g.Topics {
			for _, p := range t.Partitions {
				answer.add(t.Topic, p.Partition, p.Offset, p.ErrorCode)
			}
		}
		into[g.Group] = answer
	}
	return nil
}

// fetchShareOffsets treats a share partition's start offset as its commit, since every record before
// that has been acknowledged. On a broker that cannot give them, share groups have no offsets.
func fetchShareOffsets(ctx context.Context, b *kafka.Broker, names []string, into map[string]groupOffsets) error {
	req := kmsg.NewPtrDescribeShareGroupOffsetsRequest()
	for _, name := range names {
		req.Groups = append(req.Groups, kmsg.DescribeShareGroupOffsetsRequestGroup{GroupID: name})
	}
	resp, err := kafka.Ask[*kmsg.DescribeShareGroupOffsetsResponse](ctx, b, req)
	if errors.Is(err, kafka.ErrNotOffered) {
		for _, name := range names {
			into[name] = groupOffsets{}
		}
		return nil
	}
	if err != nil {
		return err
	}

	for _, g := range resp.Groups {
		answer := groupOffsets{errorCode: g.ErrorCode}
		for _, t := range g.Topics {
			for _, p := range t.Partitions {
				answer.add(t.Topic, p.Partition, p.StartOffset, p.ErrorCode)
			}
		}
		into[g.GroupID] = answer
	}
	return nil
}
