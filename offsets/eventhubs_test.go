package offsets

import (
	"sync/atomic"
	"testing"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka/kafkatest"
)

// A hiddenService acts as Event Hubs is reported to: it hides the offsets topic, lists no group that lacks members, and
// lists the topic that groups call Orders as orders.
type hiddenService struct {
	addr                       atomic.Value
	deniesGroups, deniesOrders atomic.Bool
}

func startHiddenService(t *testing.T) *hiddenService {
	s := &hiddenService{}
	versions := map[kmsg.Key]int16{kmsg.Metadata: 5, kmsg.ListGroups: 2, kmsg.DescribeGroups: 2, kmsg.OffsetFetch: 3, kmsg.ListOffsets: 2}
	s.addr.Store(kafkatest.StandIn(t, versions, s.answer))
	return s
}

func (s *hiddenService) answer(req kmsg.Request) kmsg.Response {
	switch req := req.(type) {
	case *kmsg.MetadataRequest:
		resp := &kmsg.MetadataResponse{Brokers: []kmsg.MetadataResponseBroker{kafkatest.StandInBroker(0, s.addr.Load().(string))}}
		if req.Topics == nil && !s.deniesOrders.Load() {
			resp.Topics = []kmsg.MetadataResponseTopic{{Topic: new("orders"), Partitions: make([]kmsg.MetadataResponseTopicPartition, 1)}}
		}
		for _, asked := range req.Topics {
			code := kafkago.UnknownTopicOrPartition
			if *asked.Topic == "__consumer_offsets" || s.deniesOrders.Load() {
				code = kafkago.TopicAuthorizationFailed
			}
			resp.Topics = append(resp.Topics, kmsg.MetadataResponseTopic{Topic: asked.Topic, ErrorCode: int16(code)})
		}
		return resp
	case *kmsg.DescribeGroupsRequest:
		return &kmsg.DescribeGroupsResponse{Groups: []kmsg.DescribeGroupsResponseGroup{{Group: req.Groups[0], State: "Empty"}}}
	case *kmsg.OffsetFetchRequest:
		resp := &kmsg.OffsetFetchResponse{}
		if s.deniesGroups.Load() {
			resp.ErrorCode = int16(kafkago.GroupAuthorizationFailed)
		} else if req.Group == "dead" && !s.deniesOrders.Load() {
			resp.Topics = []kmsg.OffsetFetchResponseTopic{{Topic: "Orders", Partitions: []kmsg.OffsetFetchResponseTopicPartition{{Offset: 7}}}}
		}
		return resp
	case *kmsg.ListOffsetsRequest:
		return &kmsg.ListOffsetsResponse{Topics: []kmsg.ListOffsetsResponseTopic{
			{Topic: "orders", Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Offset: 50}}},
		}}
	default:
		return req.ResponseKind()
	}
}

func (s *hiddenService) watch(t *testing.T, known ...string) *watcher {
	return watchWith(t, Config{Brokers: []string{s.addr.Load().(string)}, Known: known})
}

func TestAKnownGroupThatIsNotListedKeepsItsOffsets(t *testing.T) {
	s := startHiddenService(t)
	w := s.watch(t, "dead", "deleted")
	w.until("readiness", w.saw(KindReady))
	if commit := w.first(KindCommit, "orders"); commit.Group != "dead" || commit.Offset != 7 || len(w.groups) != 1 {
		t.Errorf("%+v, among %v", commit, w.groups)
	}
	w.until("watermarks", w.saw(KindWatermarks))

	s.deniesOrders.Store(true)
	polls := w.count(ofKind(KindWatermarks))
	w.until("more polls", func() bool { return w.count(ofKind(KindWatermarks)) > polls+3 })
	s.deniesGroups.Store(true)
	w.until("the denial", w.saw(KindGroupDenied))
	if gone := w.count(ofKind(KindCommitDeleted)) + w.count(ofKind(KindGroupDeleted)); gone > 0 {
		t.Error("offsets that are only hidden were reported as deleted")
	}
}

func TestAKnownGroupThatMayNotBeDescribedIsReported(t *testing.T) {
	s := startHiddenService(t)
	s.deniesGroups.Store(true)
	w := s.watch(t, "dead")
	w.until("the denial", w.saw(KindGroupDenied))
	w.until("blindness, since no group at all can be seen", func() bool { return w.states[0] == Blind })
}

func TestAHiddenTopicWithNoGroupsYetIsNoBlindness(t *testing.T) {
	w := startHiddenService(t).watch(t)
	w.until("readiness", w.saw(KindReady))
}
