package cure

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"lagwatch/engine/framework"
	"lagwatch/internal/kafka"
)

const (
	// MaxPeeked bounds the records that are shown of one partition.
	MaxPeeked     = 100
	maxPartitions = 20

	// The busiest keys are counted among so many of the waiting records, or of their bytes.
	sampleRecords, sampleBytes = 1000, 8 << 20
	fewestSampled              = 20
	// A key is busy if it has this share of them.
	busyShare = 0.1
)

// A PeekRequest says which records to show.
type PeekRequest struct {
	Partition *kafka.TopicPartition // nil for those on which the most records wait
	From      *int64                // in place of the group's offset; it needs Partition
	Newest    bool                  // in place of those at the group's offset; it needs Partition
	Records   int                   // of each partition
}

// A Peek is the records at which a group stands.
type Peek struct {
	Group      string  `json:"group"`
	Partitions []Stand `json:"partitions"` // that with the oldest record first
	NotShown   int     `json:"not_shown"`  // further partitions on which records wait

	IgnoresSkip bool `json:"-"` // as Flink would
}

// A Stand is where a group is in one partition.
type Stand struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Committed *int64 `json:"committed"` // nil if the group has no offset there
	Extent
	Records []Record `json:"records"`
	Error   string   `json:"error,omitempty"` // why no more could be read

	Sampled     int       `json:"sampled"` // the records among which the keys were counted
	BusiestKeys []BusyKey `json:"busiest_keys"`
}

// A BusyKey is one that many of the waiting records have.
type BusyKey struct {
	Key     Data `json:"key"`
	Records int  `json:"records"`
}

// Peek reads records without joining the group or moving it. A partition that cannot be read does not hide the others.
func (c *Client) Peek(ctx context.Context, request PeekRequest) (Peek, error) {
	g, err := c.lookUp(ctx)
	if err != nil {
		return Peek{}, err
	}
	peek := Peek{Group: c.group, Partitions: []Stand{}, IgnoresSkip: c.frameworkOf(g).Kind == framework.SelfAssigned}

	var partitions []kafka.TopicPartition
	if request.Partition != nil {
		partitions = append(partitions, *request.Partition)
	} else {
		partitions = c.mostLagging(ctx, g.Offsets)
		peek.NotShown = max(0, len(partitions)-maxPartitions)
	}
	for _, tp := range partitions[:len(partitions)-peek.NotShown] {
		stand := Stand{Topic: tp.Topic, Partition: tp.Partition, Records: []Record{}, BusiestKeys: []BusyKey{}}
		if offset, has := g.Offsets[tp]; has {
			stand.Committed = &offset
		}
		if err := c.read(ctx, &stand, request); err != nil {
			if len(partitions) == 1 && len(stand.Records) == 0 {
				return Peek{}, err
			}
			stand.Error = err.Error()
		}
		peek.Partitions = append(peek.Partitions, stand)
	}
	slices.SortStableFunc(peek.Partitions, func(a, b Stand) int { return cmp.Compare(a.oldest(), b.oldest()) })
	return peek, ctx.Err()
}

// TopicPartition gives the partition as one value.
func (s *Stand) TopicPartition() kafka.TopicPartition {
	return kafka.TopicPartition{Topic: s.Topic, Partition: s.Partition}
}

// oldest puts a partition with no record last.
func (s *Stand) oldest() int64 {
	if len(s.Records) == 0 {
		return math.MaxInt64
	}
	return s.Records[0].UnixMilli
}

// mostLagging lists the partitions on which records wait. It puts last those whose end is not known, and leaves out deleted topics.
func (c *Client) mostLagging(ctx context.Context, committed map[kafka.TopicPartition]int64) []kafka.TopicPartition {
	partitions := slices.SortedFunc(maps.Keys(committed), kafka.TopicPartition.Compare)
	var topics []string
	for _, tp := range partitions {
		topics = append(topics, tp.Topic)
	}
	ends := c.ends(ctx, slices.Compact(topics))
	partitions = slices.DeleteFunc(partitions, func(tp kafka.TopicPartition) bool {
		end, isKnown := ends[tp]
		return (isKnown && end <= committed[tp]) || c.checkExists(tp) != nil
	})
	slices.SortStableFunc(partitions, func(a, b kafka.TopicPartition) int { return cmp.Compare(ends[b]-committed[b], ends[a]-committed[a]) })
	return partitions
}

func (c *Client) read(ctx context.Context, stand *Stand, request PeekRequest) (err error) {
	tp := stand.TopicPartition()
	stand.Extent, err = c.extent(ctx, tp)
	if err != nil {
		return err
	}
	from := cmp.Or(request.From, stand.Committed)
	switch {
	case request.Newest:
		from = new(stand.End - 2*int64(request.Records)) // each may be followed by a transaction's marker
	case from == nil:
		return fmt.Errorf("the group has no offset on %s; say where to read with --from OFFSET or --newest", tp)
	}

	keys, size := map[string]int{}, 0
	for record, err := range c.records(ctx, tp, max(*from, stand.Start), stand.End) {
		if err != nil {
			return err
		}
		if len(stand.Records) < request.Records {
			stand.Records = append(stand.Records, record)
		} else if request.Newest {
			stand.Records = append(stand.Records[1:], record)
		}
		if record.Key != nil {
			keys[string(record.Key)]++
		}
		stand.Sampled++
		size += len(record.Key) + len(record.Value)
		if stand.Sampled == sampleRecords || (size > sampleBytes && len(stand.Records) == request.Records) {
			break
		}
	}
	stand.noteKeys(keys)
	return nil
}

func (s *Stand) noteKeys(counts map[string]int) {
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		if s.Sampled >= fewestSampled && float64(counts[key]) >= busyShare*float64(s.Sampled) {
			s.BusiestKeys = append(s.BusiestKeys, BusyKey{Key: Data(key), Records: counts[key]})
		}
	}
	slices.SortStableFunc(s.BusiestKeys, func(a, b BusyKey) int { return b.Records - a.Records })
}
