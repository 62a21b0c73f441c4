package cure

import (
	"context"
	"fmt"

	"lagwatch/engine/framework"
	"lagwatch/internal/kafka"
	"lagwatch/internal/text/human"
)

const (
	// MaxSkipped bounds the records of a skip that is given as a count.
	MaxSkipped  = 100_000
	shownOfSkip = 3
)

// A SkipRequest says where to move a group.
type SkipRequest struct {
	Partition kafka.TopicPartition
	From      *int64 // where the group must stand; nil for wherever it does at present
	To        *int64 // nil to go by Records
	Records   int
	IsPlain   bool // the caller knows that neither Flink nor Connect runs the group
}

// A Plan is a move that has been checked against the group and the log.
type Plan struct {
	Group     string `json:"group"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	From      int64  `json:"from"`
	To        int64  `json:"to"`
	Extent

	Records   int      `json:"records"` // that it passes over; 0 if the move was given as an offset, since those are not read
	First     []Record `json:"first"`   // of those
	IsRunning bool     `json:"running"` // the group has members
	Connector string   `json:"connector,omitempty"`

	isShare        bool
	isFromAnywhere bool // it sets the group back, however far that has read meanwhile
}

func (p *Plan) partition() kafka.TopicPartition {
	return kafka.TopicPartition{Topic: p.Topic, Partition: p.Partition}
}

// Plan changes nothing. Kafka checks nothing of a commit, so all that can be checked is checked here.
func (c *Client) Plan(ctx context.Context, request SkipRequest) (Plan, error) {
	g, err := c.lookUp(ctx)
	if err != nil {
		return Plan{}, err
	}
	tp := request.Partition
	plan := Plan{Group: c.group, Topic: tp.Topic, Partition: tp.Partition, First: []Record{}, IsRunning: g.IsRunning(), isShare: g.IsShare}
	plan.Extent, err = c.extent(ctx, tp)
	if err != nil {
		return plan, err
	}

	runBy := c.frameworkOf(g)
	if !request.IsPlain {
		plan.Connector = runBy.Connector
	}
	committed, hasOffset := g.Offsets[tp]
	plan.From = committed
	switch {
	case runBy.Kind == framework.SelfAssigned && !request.IsPlain:
		return plan, fmt.Errorf("%q commits without joining its group, as Flink does. Flink restarts from its checkpoint and ignores "+
			"these offsets, so a skip would do nothing: have the job drop the record.\n"+
			"If it is another consumer that assigns its own partitions, stop it so that it no longer commits, and add --plain-consumer", c.group)
	case !hasOffset:
		return plan, fmt.Errorf(`%q has no offset on %s; "lagwatch peek" lists the partitions on which it has records waiting`, c.group, tp)
	case request.From != nil && *request.From != committed:
		return plan, errHasMoved(tp, *request.From, committed)
	case request.To != nil:
		plan.To = *request.To
		plan.isFromAnywhere = request.From == nil && plan.To < plan.From
		return plan, plan.checkRange()
	default:
		return plan, c.countOff(ctx, &plan, request.Records)
	}
}

func errHasMoved(tp kafka.TopicPartition, from, now int64) error {
	return fmt.Errorf(`the group is at offset %d of %s, and no longer at %d, so nothing was changed; "lagwatch peek" shows where it stands now`, now, tp, from)
}

func (p *Plan) checkRange() error {
	switch {
	case p.To < p.Start || p.To > p.End:
		return fmt.Errorf("%s holds the offsets %d to %d, so a group that is set to %d would be reset; give one within those", p.partition(), p.Start, p.End, p.To)
	case p.To == p.From:
		return fmt.Errorf("the group is at offset %d of %s already", p.To, p.partition())
	default:
		return nil
	}
}

// countOff finds the offset after some records. Markers and compaction make that more than a sum.
func (c *Client) countOff(ctx context.Context, plan *Plan, records int) error {
	if plan.From < plan.Start || plan.From > plan.End {
		return fmt.Errorf("the group is at offset %d of %s, which holds only %d to %d, so no record holds it up; say where to set it with --to OFFSET",
			plan.From, plan.partition(), plan.Start, plan.End)
	}
	for record, err := range c.records(ctx, plan.partition(), plan.From, plan.End) {
		if err != nil {
			return err
		}
		if len(plan.First) < shownOfSkip {
			plan.First = append(plan.First, record)
		}
		plan.To = record.Offset + 1
		plan.Records++
		if plan.Records == records {
			return nil
		}
	}
	return fmt.Errorf("the group can read %s from offset %d of %s, so %d cannot be skipped",
		human.Count(float64(plan.Records), "record"), plan.From, plan.partition(), records)
}
