package offsets

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

// The requests that stand in for __consumer_offsets. Each broker answers for the groups
// that it coordinates, so no coordinator has to be looked up.

// groupsPerRequest bounds the size of a reply.
const groupsPerRequest = 200

type groupKind string

const (
	kindClassic  groupKind = "classic"
	kindConsumer groupKind = "consumer"
	kindShare    groupKind = "share"
	kindStreams  groupKind = "streams"
)

func listGroups(ctx context.Context, b *kafka.Broker, shareOnly bool) (map[string]groupKind, error) {
	req := kmsg.NewPtrListGroupsRequest()
	if shareOnly {
		req.TypesFilter = []string{string(kindShare)}
	}
	resp, err := kafka.Ask[*kmsg.ListGroupsResponse](ctx, b, req)
	if err != nil {
		return nil, b.Unreachable(err)
	} else if resp.ErrorCode != 0 {
		return nil, refusal(resp.ErrorCode)
	}
	groups := map[string]groupKind{}
	for _, g := range resp.Groups {
		if kind := groupKind(cmp.Or(strings.ToLower(g.GroupType), string(kindClassic))); !shareOnly || kind == kindShare {
			groups[g.Group] = kind
		}
	}
	return groups, nil
}

// groupOffsets is one group's answer. Where code is not 0, offsets may be incomplete.
type groupOffsets struct {
	code    int16
	offsets map[topicPartition]int64
}

func (g *groupOffsets) add(topic string, partition int32, offset int64, code int16) {
	if g.offsets == nil {
		g.offsets = map[topicPartition]int64{}
	}
	switch kafkago.Error(code) {
	case 0:
		if offset >= 0 {
			g.offsets[topicPartition{topic, partition}] = offset
		}
	case kafkago.TopicAuthorizationFailed, kafkago.UnknownTopicOrPartition:
	default:
		g.code = code
	}
}

func fetchOffsets(ctx context.Context, b *kafka.Broker, groups []string) (map[string]groupOffsets, error) {
	const manyGroupsFrom = 8
	answers := map[string]groupOffsets{}
	version, err := b.Version(ctx, kmsg.OffsetFetch)
	if err != nil {
		return nil, err
	}
	size := groupsPerRequest
	if version < manyGroupsFrom {
		size = 1
	}
	for batch := range slices.Chunk(groups, size) {
		req := kmsg.NewPtrOffsetFetchRequest()
		req.Group = batch[0]
		for _, name := range batch {
			req.Groups = append(req.Groups, kmsg.OffsetFetchRequestGroup{Group: name, MemberEpoch: -1})
		}
		resp, err := kafka.Ask[*kmsg.OffsetFetchResponse](ctx, b, req)
		if err != nil {
			return nil, err
		}
		if resp.Version < manyGroupsFrom {
			answer := groupOffsets{code: resp.ErrorCode}
			for _, t := range resp.Topics {
				for _, p := range t.Partitions {
					answer.add(t.Topic, p.Partition, p.Offset, p.ErrorCode)
				}
			}
			answers[batch[0]] = answer
		}
		for _, g := range resp.Groups {
			answer := groupOffsets{code: g.ErrorCode}
			for _, t := range g.Topics {
				for _, p := range t.Partitions {
					answer.add(t.Topic, p.Partition, p.Offset, p.ErrorCode)
				}
			}
			answers[g.Group] = answer
		}
	}
	return answers, nil
}

// fetchShareOffsets takes a partition's start offset, before which all is acknowledged, for its commit.
func fetchShareOffsets(ctx context.Context, b *kafka.Broker, groups []string, into map[string]groupOffsets) error {
	for batch := range slices.Chunk(groups, groupsPerRequest) {
		req := kmsg.NewPtrDescribeShareGroupOffsetsRequest()
		for _, name := range batch {
			req.Groups = append(req.Groups, kmsg.DescribeShareGroupOffsetsRequestGroup{GroupID: name})
		}
		resp, err := kafka.Ask[*kmsg.DescribeShareGroupOffsetsResponse](ctx, b, req)
		if errors.Is(err, kafka.ErrNotOffered) {
			for _, name := range batch {
				into[name] = groupOffsets{}
			}
			continue
		} else if err != nil {
			return err
		}
		for _, g := range resp.Groups {
			answer := groupOffsets{code: g.ErrorCode}
			for _, t := range g.Topics {
				for _, p := range t.Partitions {
					answer.add(t.Topic, p.Partition, p.StartOffset, p.ErrorCode)
				}
			}
			into[g.GroupID] = answer
		}
	}
	return nil
}

// A description is a group's members. A group that is in mid-rebalance, or not answered for, has none.
type description struct {
	epoch   int32 // 0 for a classic group, whose generation is not given
	joined  bool  // it has had members
	members []Member
}

type describer func(context.Context, *kafka.Broker, []string, topicIndex) (map[string]description, error)

// Each kind has its own request: DescribeGroups calls a live KIP-848 group dead.
var describers = map[groupKind]describer{
	kindClassic: describeClassic, kindConsumer: describeConsumer, kindShare: describeShare, kindStreams: describeStreams,
}

func describeClassic(ctx context.Context, b *kafka.Broker, groups []string, _ topicIndex) (map[string]description, error) {
	resp, err := kafka.Ask[*kmsg.DescribeGroupsResponse](ctx, b, &kmsg.DescribeGroupsRequest{Groups: groups})
	if err != nil {
		return nil, err
	}
	all := map[string]description{}
	for _, g := range resp.Groups {
		if g.ErrorCode != 0 || (g.State != "Stable" && g.State != "Empty") {
			continue
		}
		d := description{joined: g.ProtocolType != ""}
		for _, m := range g.Members {
			member := Member{ID: m.MemberID, ClientID: m.ClientID, Host: m.ClientHost}
			if g.ProtocolType == "consumer" {
				member.Subscribed, member.Assigned = decodeSubscription(m.ProtocolMetadata), decodeAssignment(m.MemberAssignment)
			}
			d.members = append(d.members, member)
		}
		all[g.Group] = d
	}
	return all, nil
}

func describeConsumer(ctx context.Context, b *kafka.Broker, groups []string, _ topicIndex) (map[string]description, error) {
	resp, err := kafka.Ask[*kmsg.ConsumerGroupDescribeResponse](ctx, b, &kmsg.ConsumerGroupDescribeRequest{Groups: groups})
	if err != nil {
		return nil, err
	}
	all := map[string]description{}
	for _, g := range resp.Groups {
		d := description{epoch: g.Epoch, joined: true}
		for _, m := range g.Members {
			member := Member{ID: m.MemberID, ClientID: m.ClientID, Host: m.ClientHost, Subscribed: m.SubscribedTopics}
			for _, t := range m.Assignment.TopicPartitions {
				member.assign(t.Topic, t.Partitions...)
			}
			d.members = append(d.members, member)
		}
		if g.ErrorCode == 0 {
			all[g.Group] = d
		}
	}
	return all, nil
}

func describeShare(ctx context.Context, b *kafka.Broker, groups []string, _ topicIndex) (map[string]description, error) {
	resp, err := kafka.Ask[*kmsg.ShareGroupDescribeResponse](ctx, b, &kmsg.ShareGroupDescribeRequest{GroupIDs: groups})
	if err != nil {
		return nil, err
	}
	all := map[string]description{}
	for _, g := range resp.Groups {
		d := description{epoch: g.GroupEpoch, joined: true}
		for _, m := range g.Members {
			member := Member{ID: m.MemberID, ClientID: m.ClientID, Host: m.ClientHost, Subscribed: m.SubscribedTopicNames}
			for _, t := range m.Assignment.TopicPartitions {
				member.assign(t.Topic, t.Partitions...)
			}
			d.members = append(d.members, member)
		}
		if g.ErrorCode == 0 {
			all[g.GroupID] = d
		}
	}
	return all, nil
}

func describeStreams(ctx context.Context, b *kafka.Broker, groups []string, topics topicIndex) (map[string]description, error) {
	resp, err := kafka.Ask[*kmsg.StreamsGroupDescribeResponse](ctx, b, &kmsg.StreamsGroupDescribeRequest{Groups: groups})
	if err != nil {
		return nil, err
	}
	all := map[string]description{}
	for _, g := range resp.Groups {
		sources := topology{}
		for _, sub := range cmp.Or(g.Topology, &kmsg.StreamsGroupDescribeResponseGroupTopology{}).Subtopologies {
			sources[sub.SubtopologyID] = sub.SourceTopics
			for _, t := range sub.RepartitionSourceTopics {
				sources[sub.SubtopologyID] = append(sources[sub.SubtopologyID], t.Topic)
			}
		}
		d := description{epoch: g.Epoch, joined: true}
		for _, m := range g.Members {
			member := Member{ID: m.MemberID, ClientID: m.ClientID, Host: m.ClientHost, Subscribed: sources.topics()}
			for _, tasks := range m.Assignment.ActiveTasks {
				sources.assign(&member, tasks.SubtopologyID, tasks.Partitions, topics)
			}
			d.members = append(d.members, member)
		}
		if g.ErrorCode == 0 {
			all[g.Group] = d
		}
	}
	return all, nil
}
