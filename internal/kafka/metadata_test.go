package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// metadataOf parses a response that has one topic, "t", with one partition.
func metadataOf(previous *Metadata, topicID byte, leader Leader) *Metadata {
	topic := kmsg.MetadataResponseTopic{
		Topic:      kmsg.StringPtr("t"),
		TopicID:    TopicID{topicID},
		Partitions: []kmsg.MetadataResponseTopicPartition{{Leader: leader.Broker, LeaderEpoch: leader.Epoch}},
	}
	return parseMetadata(&kmsg.MetadataResponse{Version: 12, Topics: []kmsg.MetadataResponseTopic{topic}}, previous)
}

func TestAStaleBrokerCannotTakeLeadershipBack(t *testing.T) {
	known := Leader{Broker: 2, Epoch: 5}
	current := metadataOf(nil, 1, known)

	stale := Leader{Broker: 1, Epoch: 4}
	if got := metadataOf(current, 1, stale).Leader("t", 0); got != known {
		t.Errorf("a lower epoch gave %+v", got)
	}
	newer := Leader{Broker: 3, Epoch: 6}
	if got := metadataOf(current, 1, newer).Leader("t", 0); got != newer {
		t.Errorf("a higher epoch gave %+v", got)
	}
	first := Leader{Broker: 1, Epoch: 0}
	if got := metadataOf(current, 2, first).Leader("t", 0); got != first {
		t.Errorf("a new topic of the same name gave %+v", got)
	}
}

func TestLeaderEpochsAreNotTakenFromOldMetadata(t *testing.T) {
	topic := kmsg.MetadataResponseTopic{Partitions: []kmsg.MetadataResponseTopicPartition{{Leader: 1, LeaderEpoch: 7}}}
	for version, want := range map[int16]int32{8: -1, 9: 7} {
		if got := parseTopic(&topic, version).Leaders[0].Epoch; got != want {
			t.Errorf("version %d gave the epoch %d", version, got)
		}
	}
}
