package replica

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

// lookupTimeout is short, so that a paused broker cannot use up a session.
const lookupTimeout = 2 * time.Second

// A cluster finds the brokers that a replica must talk to. It is safe for concurrent use.
type cluster struct {
	security kafka.Security

	mu      sync.Mutex
	addrs   []string // the given ones, and all that were found; the first is asked next
	brokers map[string]*kafka.Broker
}

func (c *cluster) broker(addr string) *kafka.Broker {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.brokers[addr] == nil {
		c.brokers[addr] = kafka.NewBroker(c.security, -1, addr)
	}
	if !slices.Contains(c.addrs, addr) {
		c.addrs = append(c.addrs, addr)
	}
	return c.brokers[addr]
}

func (c *cluster) brokerAt(host string, port int32) *kafka.Broker {
	return c.broker(net.JoinHostPort(host, strconv.Itoa(int(port))))
}

// next takes the brokers in turn, since any one may be down, or cut off and out of date.
func (c *cluster) next() (b *kafka.Broker, among int) {
	c.mu.Lock()
	addr, among := c.addrs[0], len(c.addrs)
	c.addrs = append(c.addrs[1:], addr)
	c.mu.Unlock()
	return c.broker(addr), among
}

func (c *cluster) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range c.brokers {
		b.Close()
	}
}

func ask[R kmsg.Response](ctx context.Context, b *kafka.Broker, req kmsg.Request) (R, error) {
	resp, err := kafka.Ask[R](ctx, b, req)
	if err != nil {
		err = fmt.Errorf("cannot reach Kafka at %s: %s", b.Addr, b.Explain(err))
	}
	return resp, err
}

func lookUp[R kmsg.Response](ctx context.Context, c *cluster, req kmsg.Request) (resp R, err error) {
	for tried := 1; ; tried++ {
		b, among := c.next()
		brief, cancel := context.WithTimeout(ctx, lookupTimeout)
		resp, err = ask[R](brief, b, req)
		cancel()
		if err == nil || tried >= among || ctx.Err() != nil {
			return resp, err
		}
	}
}

// A refusal is an error code from a broker.
type refusal struct {
	code  kafkago.Error
	about string
	cure  string // for a lack of rights
}

func refused(code int16, about, cure string) error {
	if code == 0 {
		return nil
	}
	return refusal{kafkago.Error(code), about, cure}
}

func (r refusal) Unwrap() error { return r.code }

func (r refusal) Error() string {
	if r.code == kafkago.GroupAuthorizationFailed || r.code == kafkago.TopicAuthorizationFailed {
		return fmt.Sprintf("access to %s is denied; %s", r.about, r.cure)
	}
	return fmt.Sprintf("for %s the broker answered %q (error %d)", r.about, r.code.Title(), int(r.code))
}

// partitions gives a topic's, and the leader of its first, which is nil if there is none.
func (c *cluster) partitions(ctx context.Context, topic string) (partitions []kmsg.MetadataResponseTopicPartition, leader *kafka.Broker, err error) {
	resp, err := lookUp[*kmsg.MetadataResponse](ctx, c, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}})
	if err != nil {
		return nil, nil, err
	} else if len(resp.Topics) != 1 {
		return nil, nil, errors.New("the broker left " + topic + " out of its metadata")
	}
	t := resp.Topics[0]
	slices.SortFunc(t.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return int(a.Partition - b.Partition) })
	if len(t.Partitions) == 0 && t.ErrorCode == 0 {
		t.ErrorCode = int16(kafkago.LeaderNotAvailable)
	}
	for _, b := range resp.Brokers {
		if found := c.brokerAt(b.Host, b.Port); len(t.Partitions) > 0 && t.Partitions[0].Leader == b.NodeID {
			leader = found
		}
	}
	return t.Partitions, leader, refused(t.ErrorCode, "the topic "+topic, "grant lagwatch Read on it")
}
