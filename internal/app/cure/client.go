// Package cure shows the records at which a group stands, and moves the group past them.
//
// It is the only code that gives out a record's contents or changes a group's offsets. Only the commands peek and skip use it,
// with the credentials of whoever runs them.
package cure

import (
	"context"
	"errors"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"lagwatch/engine/framework"
	"lagwatch/internal/kafka"
	"lagwatch/offsets"
)

// A Client acts on one group.
type Client struct {
	cluster  *kafka.Cluster
	metadata *kafka.Metadata
	leaders  map[int32]*kafka.Broker
	group    string
}

// Connect fails if no broker answers.
func Connect(ctx context.Context, config offsets.Config, group string) (*Client, error) {
	c := &Client{cluster: config.NewCluster(), leaders: map[int32]*kafka.Broker{}, group: group}
	var err error
	c.metadata, err = c.cluster.Bootstrap(ctx)
	return c, err
}

// Close ends the connections.
func (c *Client) Close() {
	c.cluster.Close()
	for _, leader := range c.leaders {
		leader.Close()
	}
}

func (c *Client) groupResource() kafka.Resource {
	return kafka.Resource{Name: fmt.Sprintf("the group %q", c.group), ACLAdvice: "you need Describe on it to look, and Read to move it"}
}

func topicResource(topic string) kafka.Resource {
	return kafka.Resource{Name: "the topic " + topic, ACLAdvice: "you need Read on it"}
}

// retrying tries again for a while if a broker says that this may help, as it does while a leader or a coordinator moves.
func retrying(ctx context.Context, try func() error) error {
	const patience = 10 * time.Second
	started := time.Now()
	for {
		err := try()
		code, isCode := errors.AsType[kafkago.Error](err)
		if !isCode || !code.Temporary() || time.Since(started) > patience || !kafka.Sleep(ctx, kafka.RetryDelay) {
			return err
		}
	}
}

func (c *Client) atCoordinator(ctx context.Context, ask func(*kafka.Broker) error) error {
	return retrying(ctx, func() error {
		coordinator, err := c.cluster.Coordinator(ctx, c.group, c.groupResource())
		if err != nil {
			return err
		}
		return ask(coordinator)
	})
}

// atLeader fetches the metadata again before each further try.
func (c *Client) atLeader(ctx context.Context, tp kafka.TopicPartition, ask func(b *kafka.Broker, epoch int32) error) error {
	if err := c.checkExists(tp); err != nil {
		return err
	}
	isFirst := true
	return retrying(ctx, func() error {
		if !isFirst {
			metadata, err := c.cluster.Bootstrap(ctx)
			if err != nil {
				return err
			}
			c.metadata = metadata
		}
		isFirst = false

		leader := c.metadata.Leader(tp.Topic, tp.Partition)
		if _, isUp := c.metadata.Brokers[leader.Broker]; !isUp {
			return topicResource(tp.Topic).Err(kafkago.LeaderNotAvailable)
		}
		return ask(c.broker(leader.Broker), leader.Epoch)
	})
}

func (c *Client) broker(id int32) *kafka.Broker {
	if c.leaders[id] == nil {
		c.leaders[id] = c.cluster.NewBroker(id, c.metadata.Brokers[id])
	}
	return c.leaders[id]
}

func (c *Client) checkExists(tp kafka.TopicPartition) error {
	switch topic := c.metadata.Topics[tp.Topic]; {
	case topic == nil:
		return fmt.Errorf("there is no topic %q that you may describe; check its name and your grants", tp.Topic)
	case int(tp.Partition) >= len(topic.Leaders):
		return fmt.Errorf("%s has the partitions 0 to %d; give one of those", tp.Topic, len(topic.Leaders)-1)
	default:
		return nil
	}
}

// lookUp fails for a group that does not exist. Kafka would take a commit for one, and so make it.
func (c *Client) lookUp(ctx context.Context) (g offsets.GroupState, err error) {
	err = c.atCoordinator(ctx, func(coordinator *kafka.Broker) error {
		g, err = offsets.LookUpGroup(ctx, coordinator, c.group, c.groupResource())
		return err
	})
	if err == nil && len(g.Offsets) == 0 && !g.IsRunning() {
		err = fmt.Errorf(`the group %q does not exist, or has no offsets that you may see; "lagwatch status" lists the groups. `+
			"Spark and the like keep their offsets in their own checkpoints", c.group)
	}
	return g, err
}

func (c *Client) frameworkOf(g offsets.GroupState) framework.Framework {
	var client *framework.Framework
	if len(g.Members) > 0 {
		client = new(framework.Of(g.Members[0].ClientID))
	}
	return framework.Group{ID: c.group, IsShare: g.IsShare, ShowsMembers: g.HasHadMembers || g.IsRunning()}.RunBy(client)
}
