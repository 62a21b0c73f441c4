package offsets

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

// Members cost more to ask for than offsets, and change less.
const pollsPerDescribe = 3

var errNoGroups = errors.New("lagwatch may not read " + offsetsTopic + ", and is shown no groups; grant it Read on that topic, or Describe on the groups")

// A groupPoller asks one broker for the groups that it coordinates.
type groupPoller struct {
	*groupTable
	broker *kafka.Broker
	turn   int
}

func (p *groupPoller) run(ctx context.Context) {
	for pause := time.Duration(0); kafka.Sleep(ctx, pause); pause = p.untilBeat() {
		err := p.poll(ctx)
		if ctx.Err() != nil {
			return
		} else if err != nil {
			p.failed(ctx)
		}
		if !p.shareOnly {
			p.confirm(p.shard(p.broker.ID), err)
		}
		p.turn++
	}
}

func (p *groupPoller) poll(ctx context.Context) error {
	if p.shareOnly {
		// Most clusters have no share group, so they are looked for less often.
		if _, err := p.broker.Version(ctx, kmsg.DescribeShareGroupOffsets); err != nil || (p.turn%pollsPerDescribe != 0 && !p.has(p.broker.ID)) {
			return nil //nolint:nilerr // the fetcher reports a broker that is down
		}
	}
	listed, err := listGroups(ctx, p.broker, p.shareOnly)
	if err != nil {
		return err
	}
	byKind, fresh := p.claim(p.broker.ID, listed)
	members, err := p.describe(ctx, byKind, fresh)
	if err != nil {
		return p.broker.Unreachable(err)
	}
	answers, err := fetchOffsets(ctx, p.broker, slices.Concat(byKind[kindClassic], byKind[kindConsumer], byKind[kindStreams]))
	if err == nil {
		err = fetchShareOffsets(ctx, p.broker, byKind[kindShare], answers)
	}
	if err != nil {
		return p.broker.Unreachable(err)
	}

	for _, name := range slices.Sorted(maps.Keys(answers)) {
		answer := answers[name]
		_, isListed := listed[name]
		switch code := kafkago.Error(answer.code); {
		case code == kafkago.GroupIdNotFound, code == 0 && !isListed && len(answer.offsets) == 0:
			p.remove(p.broker.ID, name)
		case code == 0:
			described, isDescribed := members[name]
			p.update(p.broker.ID, name, answer.offsets, described, isDescribed)
		default: // as while it moves to another coordinator, which will claim it
			err = refusal(answer.code)
			p.doubt(name, err)
		}
	}
	if err == nil && p.denied && !p.shareOnly && !p.has(anyBroker) {
		return errNoGroups
	}
	return err
}

func (p *groupPoller) describe(ctx context.Context, byKind map[groupKind][]string, fresh bool) (map[string]description, error) {
	members := map[string]description{}
	if p.shareOnly || (p.turn%pollsPerDescribe != 0 && !fresh) { // the topic has the members of share groups
		return members, nil
	}
	for kind, describe := range describers {
		for batch := range slices.Chunk(byKind[kind], groupsPerRequest) {
			described, err := describe(ctx, p.broker, batch, p.watchlist)
			if err != nil && !errors.Is(err, kafka.ErrNotOffered) {
				return nil, err
			}
			maps.Copy(members, described)
		}
	}
	return members, nil
}
