package kafka

import (
	"context"
	"errors"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// LookupTimeout is how long [AskAny] waits for each broker. It is short, so that a paused broker
// cannot use up a group member's session.
const LookupTimeout = 2 * time.Second

// Bootstrap fetches the first metadata. It asks all the seeds at once, so that a dead one costs no
// time. If none answers, the error has a line for each.
func (c *Cluster) Bootstrap(ctx context.Context) (*Metadata, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	c.mu.Lock()
	c.asked = 1 // the bootstrap counts as the first step of the rotation
	c.mu.Unlock()

	answers := make(chan *Metadata, len(c.seeds)) // nil from a seed that failed
	failures := make([]error, len(c.seeds))
	for i, seed := range c.seeds {
		go func() {
			b := c.NewBroker(NoBroker, seed.Addr) // a pool of its own, since a slow seed outlives the call
			defer b.Close()
			metadata, err := b.FetchMetadata(ctx, nil)
			if err != nil {
				failures[i] = b.CannotReach(err)
			}
			answers <- metadata
		}()
	}

	for range c.seeds {
		if metadata := <-answers; metadata != nil {
			return metadata, nil
		}
	}
	return nil, errors.Join(failures...)
}

// AskAny sends a request that any broker can answer. It goes once round the rotation at most, and
// returns the first response, or else the last failure.
func AskAny[R kmsg.Response](ctx context.Context, c *Cluster, req kmsg.Request) (R, error) {
	for tried := 1; ; tried++ {
		b := c.Next()
		isLast := tried >= c.rotationLength()

		attempt, cancel := context.WithTimeout(ctx, LookupTimeout)
		resp, err := Ask[R](attempt, b, req)
		cancel()
		if err == nil {
			return resp, nil
		}
		if isLast || ctx.Err() != nil {
			return resp, b.CannotReach(err)
		}
	}
}

// LookUpTopic asks any broker about one topic, and adds the brokers in the answer to the rotation.
// Unless it fails, the topic has a partition 0, whose leader is returned too, or nil if there is none.
func (c *Cluster) LookUpTopic(ctx context.Context, name string) (topic *Topic, firstLeader *Broker, err error) {
	resp, err := AskAny[*kmsg.MetadataResponse](ctx, c, topicRequest(name))
	if err != nil {
		return nil, nil, err
	}
	if len(resp.Topics) != 1 {
		return nil, nil, errors.New("the broker left " + name + " out of its metadata")
	}

	topic = parseTopic(&resp.Topics[0], resp.Version)
	for _, listed := range resp.Brokers {
		b := c.BrokerAt(listed.Host, listed.Port)
		if len(topic.Leaders) > 0 && topic.Leaders[0].Broker == listed.NodeID {
			firstLeader = b
		}
	}

	code := kafkago.Error(resp.Topics[0].ErrorCode)
	if code == 0 && len(topic.Leaders) == 0 {
		code = kafkago.LeaderNotAvailable
	}
	if code != 0 {
		resource := Resource{Name: "the topic " + name, ACLAdvice: "grant lagwatch Read on it"}
		return nil, nil, resource.Err(code)
	}
	return topic, firstLeader, nil
}

// Controller finds the broker that takes changes to topics. Under ZooKeeper no other does.
func (c *Cluster) Controller(ctx context.Context) (*Broker, error) {
	resp, err := AskAny[*kmsg.MetadataResponse](ctx, c, topicRequest(OffsetsTopic)) // with no topic, it would list them all
	if err != nil {
		return nil, err
	}
	for _, listed := range resp.Brokers {
		if listed.NodeID == resp.ControllerID {
			return c.BrokerAt(listed.Host, listed.Port), nil
		}
	}
	return c.Next(), nil
}

// Coordinator finds the broker that keeps a group. resource words the group's errors.
func (c *Cluster) Coordinator(ctx context.Context, group string, resource Resource) (*Broker, error) {
	resp, err := AskAny[*kmsg.FindCoordinatorResponse](ctx, c, &kmsg.FindCoordinatorRequest{CoordinatorKey: group})
	if err != nil {
		return nil, err
	}
	if err := resource.Err(kafkago.Error(resp.ErrorCode)); err != nil {
		return nil, err
	}
	return c.BrokerAt(resp.Host, resp.Port), nil
}
