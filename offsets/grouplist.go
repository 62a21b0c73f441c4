package offsets

import (
	"context"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

// groupsPerRequest bounds the size of a response about groups.
const groupsPerRequest = 200

// A groupType is a group's protocol, as ListGroups names it, in lower case.
type groupType string

const (
	classicGroup  groupType = "classic"
	consumerGroup groupType = "consumer" // KIP-848
	shareGroup    groupType = "share"
	streamsGroup  groupType = "streams"
)

// groupsByType holds the names of groups.
type groupsByType map[groupType][]string

// listGroups returns the type of each group that a broker coordinates. Its errors are worded for the user.
func listGroups(ctx context.Context, b *kafka.Broker, shareOnly bool) (map[string]groupType, error) {
	req := kmsg.NewPtrListGroupsRequest()
	if shareOnly {
		req.TypesFilter = []string{string(shareGroup)}
	}
	resp, err := kafka.Ask[*kmsg.ListGroupsResponse](ctx, b, req)
	if err != nil {
		return nil, b.Unreachable(err)
	}
	if resp.ErrorCode != 0 {
		return nil, brokerError(resp.ErrorCode)
	}

	groups := map[string]groupType{}
	for _, g := range resp.Groups {
		listedType := groupType(strings.ToLower(g.GroupType))
		if listedType == "" { // older brokers give no type, and ignore the filter
			listedType = classicGroup
		}
		if !shareOnly || listedType == shareGroup {
			groups[g.Group] = listedType
		}
	}
	return groups, nil
}
