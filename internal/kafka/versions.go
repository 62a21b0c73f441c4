package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// supportedVersions is the range of versions that lagwatch can send, by API key.
var supportedVersions = map[kmsg.Key]struct{ oldest, newest int16 }{
	kmsg.Fetch:                     {4, 12}, // 12 is the last that takes topic names
	kmsg.ListOffsets:               {2, 7},
	kmsg.Metadata:                  {4, 12}, // below 4, asking for a topic can create it
	kmsg.ListGroups:                {0, 5},
	kmsg.OffsetFetch:               {2, 8}, // 2 is the first that gives all of a group's topics
	kmsg.DescribeGroups:            {0, 5},
	kmsg.ConsumerGroupDescribe:     {0, 0},
	kmsg.ShareGroupDescribe:        {1, 1},
	kmsg.StreamsGroupDescribe:      {0, 0},
	kmsg.DescribeShareGroupOffsets: {0, 0},
	kmsg.DescribeProducers:         {0, 0},
	kmsg.ListTransactions:          {0, 0},
	kmsg.DescribeTransactions:      {0, 0},

	// Only the command skip sends these.
	kmsg.OffsetCommit:           {2, 8},
	kmsg.AlterShareGroupOffsets: {0, 0},

	// Only replicas send these, but for the first.
	kmsg.FindCoordinator: {1, 3},
	kmsg.JoinGroup:       {4, 9}, // 4 is the first that gives a member its id before it waits
	kmsg.SyncGroup:       {2, 5},
	kmsg.Heartbeat:       {2, 4},
	kmsg.LeaveGroup:      {2, 5},
	kmsg.CreateTopics:    {2, 7},
	kmsg.DescribeConfigs: {1, 4},
	kmsg.Produce:         {3, 9},
}

// ErrNotOffered means that a broker lacks a request, or has it only in versions that lagwatch cannot send.
var ErrNotOffered = errors.New("it offers no version that lagwatch speaks")

// Version returns the newest version of a request that both the broker and lagwatch support.
func (b *Broker) Version(ctx context.Context, key kmsg.Key) (int16, error) {
	offered, err := b.offeredVersions(ctx)
	if err != nil {
		return 0, err
	}
	for _, api := range offered.ApiKeys {
		if api.ApiKey != key.Int16() {
			continue
		}
		oldest := max(api.MinVersion, supportedVersions[key].oldest)
		newest := min(api.MaxVersion, supportedVersions[key].newest)
		if oldest <= newest {
			return newest, nil
		}
	}
	return 0, fmt.Errorf("%w of %s", ErrNotOffered, key.Name())
}

// offeredVersions asks the broker once, and remembers the answer. kafka-go has asked too, but it
// clamps the answer to the versions that kafka-go knows.
func (b *Broker) offeredVersions(ctx context.Context) (*kmsg.ApiVersionsResponse, error) {
	if offered := b.versions.Load(); offered != nil {
		return offered, nil
	}

	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	resp, err := b.roundTrip(ctx, kmsg.NewPtrApiVersionsRequest(), nil)
	if err != nil {
		return nil, err
	}
	offered := resp.(*kmsg.ApiVersionsResponse)
	b.versions.Store(offered)
	return offered, nil
}
