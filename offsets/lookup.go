package offsets

import (
	"context"

	kafkago "github.com/segmentio/kafka-go"

	"lagwatch/internal/kafka"
)

// A GroupState is one group as its coordinator has it at present. That of a group which does not exist is the zero value.
type GroupState struct {
	Offsets map[kafka.TopicPartition]int64
	Members []Member

	IsRebalancing bool // so it has members, which are not known
	HasHadMembers bool
	IsShare       bool
}

// LookUpGroup asks for one group, of any protocol. resource words the group's errors.
func LookUpGroup(ctx context.Context, coordinator *kafka.Broker, name string, resource kafka.Resource) (GroupState, error) {
	listed, err := listGroups(ctx, coordinator, false)
	if err != nil {
		return GroupState{}, err
	}
	kind, isListed := listed[name]
	if !isListed {
		kind = classicGroup
	}
	group := groupsByType{kind: {name}}

	// The members come first. If it has none, no offset that is read after that is about to be overtaken by a member's.
	described, err := describeGroups(ctx, coordinator, group, newWatchlist())
	if err != nil {
		return GroupState{}, coordinator.Unreachable(err)
	}
	fetched, err := fetchGroupOffsets(ctx, coordinator, group)
	if err != nil {
		return GroupState{}, coordinator.Unreachable(err)
	}
	if code := kafkago.Error(fetched[name].errorCode); code != kafkago.GroupIdNotFound && code != 0 {
		return GroupState{}, resource.Err(code)
	}

	d, isDescribed := described[name]
	return GroupState{
		Offsets:       fetched[name].offsets,
		Members:       d.members,
		IsRebalancing: isListed && !isDescribed,
		HasHadMembers: d.hasHadMembers,
		IsShare:       kind == shareGroup,
	}, nil
}

// IsRunning reports whether the group has members.
func (g GroupState) IsRunning() bool { return len(g.Members) > 0 || g.IsRebalancing }
