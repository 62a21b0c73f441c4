package offsets

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
	"lagwatch/offsets/groupslog"
)

// A description is a group's members, as its coordinator gives them.
type description struct {
	epoch         int32 // 0 for a classic group, whose generation is not given
	hasHadMembers bool
	members       []Member
}

// descriptions are by group. A group that gave an error has none, nor has a classic group in mid-rebalance.
type descriptions map[string]description

// A describer makes one request about some groups of one type.
type describer func(context.Context, *kafka.Broker, []string, groupslog.TopicIndex) (descriptions, error)

// Each type needs its own request: DescribeGroups, for one, calls a live KIP-848 group dead.
var describers = map[groupType]describer{
	classicGroup:  describeClassic,
	consumerGroup: describeConsumer,
	shareGroup:    describeShare,
	streamsGroup:  describeStreams,
}

// describeGroups asks a coordinator for the members of its groups. It leaves out any type that the
// broker cannot describe.
func describeGroups(
	ctx context.Context, b *kafka.Broker, groups groupsByType, topics groupslog.TopicIndex,
) (descriptions, error) {
	all := descriptions{}
	for groupType, describe := range describers {
		for names := range slices.Chunk(groups[groupType], groupsPerRequest) {
			described, err := describe(ctx, b, names, topics)
			if err != nil && !errors.Is(err, kafka.ErrNotOffered) {
				return nil, err
			}
			maps.Copy(all, described)
		}
	}
	return all, nil
}

func describeClassic(ctx context.Context, b *kafka.Broker, names []string, _ groupslog.TopicIndex) (descriptions, error) {
	resp, err := kafka.Ask[*kmsg.DescribeGroupsResponse](ctx, b, &kmsg.DescribeGroupsRequest{Groups: names})
	if err != nil {
		return nil, err
	}

	all := descriptions{}
	for _, g := range resp.Groups {
		isSettled := g.State == "Stable" || g.State == "Empty"
		if g.ErrorCode != 0 || !isSettled {
			continue
		}
		d := description{hasHadMembers: g.ProtocolType != ""}
		for _, m := range g.Members {
			member := Member{ID: m.MemberID, ClientID: m.ClientID, Host: m.ClientHost}
			if g.ProtocolType == groupslog.ConsumerProtocol {
				member.DecodeConsumerProtocol(m.ProtocolMetadata, m.MemberAssignment)
			}
			d.members = append(d.members, member)
		}
		all[g.Group] = d
	}
	return all, nil
}

func describeConsumer(ctx context.Context, b *kafka.Broker, names []string, _ groupslog.TopicIndex) (descriptions, error) {
	resp, err := kafka.Ask[*kmsg.ConsumerGroupDescribeResponse](ctx, b, &kmsg.ConsumerGroupDescribeRequest{Groups: names})
	if err != nil {
		return nil, err
	}

	all := descriptions{}
	for _, g := range resp.Groups {
		if g.ErrorCode != 0 {
			continue
		}
		d := description{epoch: g.Epoch, hasHadMembers: true}
		for _, m := range g.Members {
			member := Member{ID: m.MemberID, ClientID: m.ClientID, Host: m.ClientHost}
			member.Subscribed = m.SubscribedTopics
			for _, t := range m.Assignment.TopicPartitions {
				member.Assign(t.Topic, t.Partitions...)
			}
			d.members = append(d.members, member)
		}
		all[g.Group] = d
	}
	return all, nil
}

func describeShare(ctx context.Context, b *kafka.Broker, names []string, _ groupslog.TopicIndex) (descriptions, error) {
	resp, err := kafka.Ask[*kmsg.ShareGroupDescribeResponse](ctx, b, &kmsg.ShareGroupDescribeRequest{GroupIDs: names})
	if err != nil {
		return nil, err
	}

	all := descriptions{}
	for _, g := range resp.Groups {
		if g.ErrorCode != 0 {
			continue
		}
		d := description{epoch: g.GroupEpoch, hasHadMembers: true}
		for _, m := range g.Members {
			member := Member{ID: m.MemberID, ClientID: m.ClientID, Host: m.ClientHost}
			member.Subscribed = m.SubscribedTopicNames
			for _, t := range m.Assignment.TopicPartitions {
				member.Assign(t.Topic, t.Partitions...)
			}
			d.members = append(d.members, member)
		}
		all[g.GroupID] = d
	}
	return all, nil
}

func describeStreams(
	ctx context.Context, b *kafka.Broker, names []string, topics groupslog.TopicIndex,
) (descriptions, error) {
	resp, err := kafka.Ask[*kmsg.StreamsGroupDescribeResponse](ctx, b, &kmsg.StreamsGroupDescribeRequest{Groups: names})
	if err != nil {
		return nil, err
	}

	all := descriptions{}
	for _, g := range resp.Groups {
		if g.ErrorCode != 0 {
			continue
		}
		topology := topologyOf(g.Topology)
		d := description{epoch: g.Epoch, hasHadMembers: true}
		for _, m := range g.Members {
			member := Member{ID: m.MemberID, ClientID: m.ClientID, Host: m.ClientHost}
			member.Subscribed = topology.Topics()
			for _, tasks := range m.Assignment.ActiveTasks {
				topology.AssignTasks(&member, tasks.SubtopologyID, tasks.Partitions, topics)
			}
			d.members = append(d.members, member)
		}
		all[g.Group] = d
	}
	return all, nil
}

func topologyOf(described *kmsg.StreamsGroupDescribeResponseGroupTopology) groupslog.Topology {
	topology := groupslog.Topology{}
	if described == nil {
		return topology
	}
	for _, sub := range described.Subtopologies {
		topics := sub.SourceTopics
		for _, t := range sub.RepartitionSourceTopics {
			topics = append(topics, t.Topic)
		}
		topology[sub.SubtopologyID] = topics
	}
	return topology
}
