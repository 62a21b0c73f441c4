package kafkatest

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// patience is the longest that a test waits for one thing. It then fails at that place, and not at the deadline of the whole run.
const patience = 3 * time.Minute

// A Client acts on a cluster as an application would, and fails its test on any error.
// It is franz-go's, so that the tests share no Kafka code with what they test.
type Client struct {
	*kgo.Client
	Admin *kadm.Client

	t       testing.TB
	brokers int
}

// Client connects to the cluster until t ends.
func (c *Cluster) Client(t testing.TB, options ...kgo.Opt) *Client {
	t.Helper()
	options = append(options,
		kgo.SeedBrokers(c.Addr(1)),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(100*time.Millisecond),
		kgo.UnknownTopicRetries(100), // a busy broker is slow to open a new topic

		// These are short, because a client that waits long on a paused broker really does fall behind.
		kgo.RequestTimeoutOverhead(3*time.Second),
		kgo.DialTimeout(3*time.Second),
		kgo.RebalanceTimeout(10*time.Second),
		kgo.MetadataMaxAge(5*time.Second),
		kgo.ProduceRequestTimeout(3*time.Second),
	)
	client, err := kgo.NewClient(options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return &Client{Client: client, Admin: kadm.NewClient(client), t: t, brokers: len(c.nodes)}
}

// CreateTopic makes a topic with a replica on every broker.
func (c *Client) CreateTopic(topic string, partitions int32) {
	c.t.Helper()
	// A topic that was just deleted lingers for a moment.
	Eventually(c.t, func() error {
		_, err := c.Admin.CreateTopic(c.t.Context(), partitions, int16(c.brokers), nil, topic)
		return err
	})
}

// Write produces records to one partition.
func (c *Client) Write(topic string, partition int32, records int) {
	c.t.Helper()
	batch := make([]*kgo.Record, records)
	for i := range batch {
		batch[i] = &kgo.Record{Topic: topic, Partition: partition, Value: []byte("x")}
	}

	// An idempotent producer ignores its context once a request has left, and retries for ever.
	written := make(chan error, 1)
	go func() { written <- c.ProduceSync(c.t.Context(), batch...).FirstErr() }()
	select {
	case err := <-written:
		if err != nil {
			c.t.Fatal(err)
		}
	case <-time.After(patience):
		c.t.Fatalf("%s:%d has taken no write in %s", topic, partition, patience)
	}
}

// Commit stores an offset for a group, as a consumer that assigns its own partitions does.
func (c *Client) Commit(group, topic string, partition int32, offset int64) {
	c.t.Helper()
	var commit kadm.Offsets
	commit.AddOffset(topic, partition, offset, -1)
	Eventually(c.t, func() error {
		answer, err := c.Admin.CommitOffsets(c.t.Context(), group, commit)
		return errors.Join(err, answer.Error())
	})
}

// Eventually calls check until it returns nil, and fails the test if three minutes pass first.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(fmt.Errorf("gave up waiting: %w", err))
		}
		time.Sleep(100 * time.Millisecond)
	}
}
