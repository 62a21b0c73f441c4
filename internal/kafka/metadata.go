package kafka

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// OffsetsTopic is where Kafka keeps the commits and the members of consumer groups.
const OffsetsTopic = "__consumer_offsets"

// A TopicID tells a topic from an earlier one of the same name. It is zero before Kafka 2.8.
type TopicID = [16]byte

// A TopicPartition names one partition.
type TopicPartition struct {
	Topic     string
	Partition int32
}

func (a TopicPartition) String() string { return a.Topic + ":" + strconv.Itoa(int(a.Partition)) }

// Compare orders partitions by topic, and then by number.
func (a TopicPartition) Compare(b TopicPartition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
}

// Metadata is a cluster's brokers and topics at one time. Goroutines share it, so it must not be changed.
type Metadata struct {
	ClusterID     string
	Brokers       map[int32]string // addresses, by id
	Topics        map[string]*Topic
	TopicNames    map[TopicID]string
	OffsetsDenied bool // lagwatch's ACLs do not even let it describe the offsets topic

	Layout *Layout // nil unless it comes from [Broker.FetchLayout]
}

// A Topic is one topic's part of the metadata.
type Topic struct {
	ID                TopicID
	Leaders           []Leader // by partition
	ReplicationFactor int      // of partition 0

	offline map[int32][]int32 // the replicas of each partition that has no leader
}

// A Leader is the broker that leads a partition. Requests carry its epoch, so that a broker which
// is out of date refuses them.
type Leader struct {
	Broker int32 // NoBroker when there is none
	Epoch  int32 // -1 when it is not known
}

var noLeader = Leader{Broker: NoBroker, Epoch: -1}

// HasOffsetsTopic is false on a cluster that has had no group yet, and on one that hides the topic.
func (m *Metadata) HasOffsetsTopic() bool { return m.Topics[OffsetsTopic] != nil }

// IsRedpanda goes by the prefix that Redpanda gives its cluster ids, so that clients can tell.
func (m *Metadata) IsRedpanda() bool { return strings.HasPrefix(m.ClusterID, "redpanda.") }

// Leader returns a partition's leader, which is NoBroker for a partition that the metadata lacks.
func (m *Metadata) Leader(topic string, partition int32) Leader {
	t := m.Topics[topic]
	if t == nil || partition < 0 || int(partition) >= len(t.Leaders) {
		return noLeader
	}
	return t.Leaders[partition]
}

// Leaderless reports whether a partition exists and has no leader. down has the brokers that hold its replicas and have left the cluster.
func (m *Metadata) Leaderless(topic string, partition int32) (down []int32, isLeaderless bool) {
	t := m.Topics[topic]
	if t == nil || partition < 0 || int(partition) >= len(t.Leaders) || m.Brokers[t.Leaders[partition].Broker] != "" {
		return nil, false
	}
	for _, broker := range append([]int32{t.Leaders[partition].Broker}, t.offline[partition]...) {
		if broker != NoBroker && m.Brokers[broker] == "" {
			down = append(down, broker)
		}
	}
	slices.Sort(down)
	return down, true
}

// LedBy lists those partitions of the named topics that one broker leads.
func (m *Metadata) LedBy(broker int32, names []string) []LedTopic {
	var topics []LedTopic
	for _, name := range names {
		topic := m.Topics[name]
		if topic == nil {
			continue
		}
		var partitions []LedPartition
		for id, leader := range topic.Leaders {
			if leader.Broker == broker {
				partitions = append(partitions, LedPartition{ID: int32(id), LeaderEpoch: leader.Epoch})
			}
		}
		if len(partitions) > 0 {
			topics = append(topics, LedTopic{Name: name, Partitions: partitions})
		}
	}
	return topics
}

// FetchMetadata asks the broker about every topic, and creates none. Wherever previous has a leader of
// a higher epoch, that leader stays. previous may be nil.
func (b *Broker) FetchMetadata(ctx context.Context, previous *Metadata) (*Metadata, error) {
	return b.fetchMetadata(ctx, previous, parseMetadata)
}

func (b *Broker) fetchMetadata(ctx context.Context, previous *Metadata, parse func(*kmsg.MetadataResponse, *Metadata) *Metadata) (*Metadata, error) {
	resp, err := Ask[*kmsg.MetadataResponse](ctx, b, kmsg.NewPtrMetadataRequest())
	if err != nil {
		return nil, err
	}
	metadata := parse(resp, previous)
	if len(metadata.Brokers) == 0 {
		return nil, errors.New("it knows of no brokers yet")
	}
	if metadata.HasOffsetsTopic() {
		return metadata, nil
	}

	// A topic that may not be described is left out of the list, like one that does not exist.
	// Only asking for it by name tells the two apart.
	resp, err = Ask[*kmsg.MetadataResponse](ctx, b, topicRequest(OffsetsTopic))
	if err != nil {
		return nil, err
	}
	for _, t := range resp.Topics {
		metadata.OffsetsDenied = kafkago.Error(t.ErrorCode) == kafkago.TopicAuthorizationFailed
	}
	return metadata, nil
}

// UnknownTopics returns those of some topics that the broker says do not exist. It does not say so of one that
// lagwatch may not describe.
func (b *Broker) UnknownTopics(ctx context.Context, names []string) ([]string, error) {
	return b.topicsThatGive(ctx, kafkago.UnknownTopicOrPartition, names)
}

// DeniedTopics returns those of some topics that lagwatch may not describe.
func (b *Broker) DeniedTopics(ctx context.Context, names []string) ([]string, error) {
	return b.topicsThatGive(ctx, kafkago.TopicAuthorizationFailed, names)
}

func (b *Broker) topicsThatGive(ctx context.Context, code kafkago.Error, names []string) (found []string, err error) {
	resp, err := Ask[*kmsg.MetadataResponse](ctx, b, topicRequest(names...))
	if err != nil {
		return nil, err
	}
	for _, t := range resp.Topics {
		if t.Topic != nil && kafkago.Error(t.ErrorCode) == code {
			found = append(found, *t.Topic)
		}
	}
	return found, nil
}

func topicRequest(names ...string) *kmsg.MetadataRequest {
	req := &kmsg.MetadataRequest{}
	for _, name := range names {
		req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	return req
}

func parseMetadata(resp *kmsg.MetadataResponse, previous *Metadata) *Metadata {
	m := &Metadata{Brokers: map[int32]string{}, Topics: map[string]*Topic{}, TopicNames: map[TopicID]string{}}
	if resp.ClusterID != nil {
		m.ClusterID = *resp.ClusterID
	}
	for _, b := range resp.Brokers {
		m.Brokers[b.NodeID] = address(b.Host, b.Port)
	}

	for _, t := range resp.Topics {
		if t.Topic == nil || len(t.Partitions) == 0 {
			continue
		}
		name := *t.Topic
		topic := parseTopic(&t, resp.Version)
		if previous != nil {
			topic.keepNewerLeaders(previous.Topics[name])
		}
		m.Topics[name] = topic
		m.TopicNames[topic.ID] = name
	}
	return m
}

// firstTrueEpochs is the first version of Metadata whose leader epochs can be trusted. Before Kafka 2.4, a reassignment
// could leave them out of date, and a broker refuses a request that carries such an epoch.
const firstTrueEpochs = 9

func parseTopic(t *kmsg.MetadataResponseTopic, version int16) *Topic {
	topic := &Topic{ID: t.TopicID, Leaders: make([]Leader, len(t.Partitions))}
	for i := range topic.Leaders {
		topic.Leaders[i] = noLeader
	}
	for _, p := range t.Partitions {
		if version < firstTrueEpochs {
			p.LeaderEpoch = noLeader.Epoch
		}
		if p.Partition >= 0 && int(p.Partition) < len(topic.Leaders) {
			topic.Leaders[p.Partition] = Leader{Broker: p.Leader, Epoch: p.LeaderEpoch}
		}
		if p.Leader == NoBroker {
			topic.noteOffline(p.Partition, p.Replicas)
		}
		if p.Partition == 0 {
			topic.ReplicationFactor = len(p.Replicas)
		}
	}
	return topic
}

func (t *Topic) noteOffline(partition int32, replicas []int32) {
	if t.offline == nil {
		t.offline = map[int32][]int32{}
	}
	t.offline[partition] = replicas
}

// keepNewerLeaders guards against a broker that is cut off from the controller. Such a broker goes on
// naming itself as leader, and serves a frozen log without any error.
func (t *Topic) keepNewerLeaders(known *Topic) {
	// Epochs start again when a topic is recreated, and without an id that cannot be ruled out.
	if known == nil || known.ID != t.ID || t.ID == (TopicID{}) {
		return
	}
	for partition, leader := range known.Leaders {
		switch {
		case partition >= len(t.Leaders):
			t.Leaders = append(t.Leaders, leader)
		case leader.Epoch > t.Leaders[partition].Epoch:
			t.Leaders[partition] = leader
		default:
			continue
		}
		if leader.Broker == NoBroker {
			t.noteOffline(int32(partition), known.offline[int32(partition)])
		}
	}
}

func address(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}
