package cure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
	"lagwatch/internal/text/human"
)

const pollEvery = 500 * time.Millisecond

// Options say how to carry out a plan.
type Options struct {
	SaveTo   string        // a new file for the records; may be empty
	Connect  *Worker       // needed for a plan that has a connector
	Timeout  time.Duration // for the group to stop
	Quiet    time.Duration // for which it must have no members and make no commit
	Progress func(string)  // hears what is being waited for
}

// errUnsure is wrapped by the error of a move that may have been made. After any other error, the group is where it was.
var errUnsure = errors.New("the group may have been moved")

// Execute moves the group once it has stopped, and reads its offset back. Kafka has no compare-and-set, so the offset is
// checked once more just before.
func (c *Client) Execute(ctx context.Context, plan *Plan, o Options) (err error) {
	if o.SaveTo != "" {
		if err := c.save(ctx, plan, o.SaveTo); err != nil {
			return err
		}
		defer func() {
			if err != nil && !errors.Is(err, errUnsure) { // so that the same command can be run again
				err = errors.Join(err, os.Remove(o.SaveTo))
			}
		}()
	}
	if plan.Connector != "" {
		return c.moveConnector(ctx, plan, o)
	}

	if err := c.awaitStop(ctx, plan, o); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // from here on, the caller must hear how it ended
	if err := c.commit(ctx, plan); err != nil {
		return err
	}
	o.Progress("Checking that nothing overwrites the new offset.")
	return c.readBack(ctx, plan, o.Quiet)
}

// awaitStop needs more than a group without members. A member that crashes can come and go between two polls, and a consumer
// that assigns its own partitions is no member. Either shows by its commits.
func (c *Client) awaitStop(ctx context.Context, plan *Plan, o Options) error {
	sayWaiting := sync.OnceFunc(func() {
		o.Progress("Waiting for the group to stop. Stop all of its consumers now; one that was killed lingers until its session ends.")
	})
	var committed map[kafka.TopicPartition]int64 // at the last poll
	started := time.Now()
	activeAt := started
	for kafka.Sleep(ctx, pollEvery) {
		g, err := c.lookUp(ctx)
		if err != nil {
			return err
		}
		offset := g.Offsets[plan.partition()]
		if plan.isFromAnywhere && offset > plan.To {
			plan.From = offset
		}
		hasCommitted := committed != nil && !maps.Equal(g.Offsets, committed)
		committed = g.Offsets

		switch isActive := g.IsRunning() || hasCommitted; {
		case offset != plan.From:
			return fmt.Errorf("it still commits: %w", errHasMoved(plan.partition(), plan.From, offset))
		case !isActive && time.Since(activeAt) >= o.Quiet:
			return c.checkStillInRange(ctx, plan)
		case !isActive:
		case !g.IsRunning() && (!g.HasHadMembers || time.Since(started) > o.Timeout):
			return errors.New("the group has no members but still commits, so it would overwrite the move, and nothing was changed; " +
				"stop the consumer that commits under its id")
		case time.Since(started) > o.Timeout:
			return fmt.Errorf("the group still has members after %s, so nothing was changed; stop all its consumers, or raise --timeout", o.Timeout)
		default:
			sayWaiting()
			activeAt = time.Now()
		}
	}
	return ctx.Err()
}

// checkStillInRange is for after a wait, in which retention may have moved on.
func (c *Client) checkStillInRange(ctx context.Context, plan *Plan) (err error) {
	plan.Extent, err = c.extent(ctx, plan.partition())
	if err != nil {
		return err
	}
	return plan.checkRange()
}

func (c *Client) commit(ctx context.Context, plan *Plan) error {
	send := commitOffset
	if plan.isShare {
		send = alterShareOffset
	}
	return c.atCoordinator(ctx, func(coordinator *kafka.Broker) error {
		code, err := send(ctx, coordinator, plan)
		switch {
		case err != nil:
			return fmt.Errorf("%w: %w", errUnsure, coordinator.Unreachable(err))
		case code == kafkago.UnknownMemberId || code == kafkago.NonEmptyGroup || code == kafkago.RebalanceInProgress:
			return errors.New("a member joined the group just now, so nothing was changed; stop all its consumers, and try again")
		case code == kafkago.TopicAuthorizationFailed:
			return topicResource(plan.Topic).Err(code)
		case code.Temporary(): // such as a timeout, after which the write may yet be made
			return fmt.Errorf("%w: %w", errUnsure, kafka.CodeError(code))
		default:
			return c.groupResource().Err(code)
		}
	})
}

func commitOffset(ctx context.Context, coordinator *kafka.Broker, plan *Plan) (code kafkago.Error, err error) {
	partition := kmsg.NewOffsetCommitRequestTopicPartition()
	partition.Partition = plan.Partition
	partition.Offset = plan.To
	req := kmsg.NewPtrOffsetCommitRequest()
	req.Group = plan.Group
	req.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: plan.Topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{partition}}}
	resp, err := kafka.Ask[*kmsg.OffsetCommitResponse](ctx, coordinator, req)
	if err != nil {
		return 0, err
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			code = cmp.Or(code, kafkago.Error(p.ErrorCode))
		}
	}
	return code, nil
}

func alterShareOffset(ctx context.Context, coordinator *kafka.Broker, plan *Plan) (code kafkago.Error, err error) {
	partitions := []kmsg.AlterShareGroupOffsetsRequestTopicPartition{{Partition: plan.Partition, StartOffset: plan.To}}
	req := &kmsg.AlterShareGroupOffsetsRequest{GroupID: plan.Group, Topics: []kmsg.AlterShareGroupOffsetsRequestTopic{{Topic: plan.Topic, Partitions: partitions}}}
	resp, err := kafka.Ask[*kmsg.AlterShareGroupOffsetsResponse](ctx, coordinator, req)
	if err != nil {
		return 0, err
	}
	code = kafkago.Error(resp.ErrorCode)
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			code = cmp.Or(code, kafkago.Error(p.ErrorCode))
		}
	}
	return code, nil
}

// readBack watches the offset for a while. A stuck consumer that is no member commits the same offset again, which nothing showed before.
func (c *Client) readBack(ctx context.Context, plan *Plan, watchFor time.Duration) error {
	for started := time.Now(); ; time.Sleep(pollEvery) {
		g, err := c.lookUp(ctx)
		if err != nil {
			return fmt.Errorf("%w, but its offset cannot be read back: %w", errUnsure, err)
		}
		offset := g.Offsets[plan.partition()]
		hasStartedAgain := (g.IsRunning() && offset == plan.To) || (g.HasHadMembers && offset > plan.To)
		switch {
		case hasStartedAgain, offset == plan.To && time.Since(started) >= watchFor:
			return nil
		case offset != plan.To:
			return fmt.Errorf("%w, but %s later it is at offset %d and not %d, so something still commits under its id; stop that, and try again",
				errUnsure, human.Seconds(time.Since(started).Seconds()), offset, plan.To)
		}
	}
}
