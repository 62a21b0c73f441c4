package offsets

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strconv"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

const offsetsTopic = "__consumer_offsets"

// A layout says which broker leads what. It never changes once it is published.
type layout struct {
	clusterID string
	denied    bool             // the offsets topic may not even be described
	brokers   map[int32]string // addresses, by id
	topics    map[string]*topicLayout
	names     map[[16]byte]string
}

type topicLayout struct {
	id      [16]byte // zero before Kafka 2.8
	leaders []leader // by partition
}

type leader struct {
	broker int32 // -1 when there is none
	epoch  int32 // -1 when it is not known
}

// leader gives no broker for a partition that the layout lacks.
func (l *layout) leader(topic string, partition int32) leader {
	if t := l.topics[topic]; t != nil && partition >= 0 && int(partition) < len(t.leaders) {
		return t.leaders[partition]
	}
	return leader{-1, -1}
}

// ledBy lists a broker's partitions of some topics.
func (l *layout) ledBy(broker int32, names []string) []ledTopic {
	var topics []ledTopic
	for _, name := range names {
		var partitions []ledPartition
		for id, leader := range cmp.Or(l.topics[name], &topicLayout{}).leaders {
			if leader.broker == broker {
				partitions = append(partitions, ledPartition{int32(id), leader.epoch})
			}
		}
		if len(partitions) > 0 {
			topics = append(topics, ledTopic{name, partitions})
		}
	}
	return topics
}

// fetchLayout asks b about every topic. It never creates one.
func fetchLayout(ctx context.Context, b *kafka.Broker, previous *layout) (*layout, error) {
	resp, err := b.Request(ctx, kmsg.NewPtrMetadataRequest(), nil)
	if err != nil {
		return nil, err
	}
	next := newLayout(resp.(*kmsg.MetadataResponse), previous)
	if len(next.brokers) == 0 {
		return nil, errors.New("it knows of no brokers yet")
	}
	if next.topics[offsetsTopic] != nil {
		return next, nil
	}

	// A topic that may not be described is left out of the list, like one that does not exist.
	byName := kmsg.NewPtrMetadataRequest()
	byName.Topics = []kmsg.MetadataRequestTopic{{Topic: kmsg.StringPtr(offsetsTopic)}}
	resp, err = b.Request(ctx, byName, nil)
	if err != nil {
		return nil, err
	}
	for _, t := range resp.(*kmsg.MetadataResponse).Topics {
		next.denied = kafkago.Error(t.ErrorCode) == kafkago.TopicAuthorizationFailed
	}
	return next, nil
}

func newLayout(resp *kmsg.MetadataResponse, previous *layout) *layout {
	l := &layout{brokers: map[int32]string{}, topics: map[string]*topicLayout{}, names: map[[16]byte]string{}}
	if resp.ClusterID != nil {
		l.clusterID = *resp.ClusterID
	}
	for _, b := range resp.Brokers {
		l.brokers[b.NodeID] = net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
	}
	for _, t := range resp.Topics {
		if t.Topic == nil || len(t.Partitions) == 0 {
			continue
		}
		topic := &topicLayout{id: t.TopicID, leaders: make([]leader, len(t.Partitions))}
		for i := range topic.leaders {
			topic.leaders[i] = leader{-1, -1}
		}
		for _, p := range t.Partitions {
			if p.Partition >= 0 && int(p.Partition) < len(topic.leaders) {
				topic.leaders[p.Partition] = leader{p.Leader, p.LeaderEpoch}
			}
		}
		if known := previous.topics[*t.Topic]; known != nil && known.id == topic.id && topic.id != [16]byte{} {
			topic.keepNewer(known)
		}
		l.topics[*t.Topic], l.names[t.TopicID] = topic, *t.Topic
	}
	return l
}

// keepNewer guards against a broker that is cut off from the controller, which goes on
// naming itself as leader and serves a frozen log without any error.
func (t *topicLayout) keepNewer(known *topicLayout) {
	for p, was := range known.leaders {
		if p >= len(t.leaders) {
			t.leaders = append(t.leaders, was)
		} else if was.epoch > t.leaders[p].epoch {
			t.leaders[p] = was
		}
	}
}
