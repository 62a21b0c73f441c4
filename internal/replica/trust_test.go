package replica

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
	"lagwatch/internal/kafka/kafkatest"
	"lagwatch/notifiers/webclient"
)

func clientWith(password string) *Client {
	return NewClient(webclient.Access{Username: "u", Password: password})
}

func TestThePasswordGoesOnlyToAReplicaThatKnowsIt(t *testing.T) {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		w.Header().Set(IDHeader, "b")
		if _, password, _ := r.BasicAuth(); password == "5ECRET" {
			fmt.Fprint(w, "1")
		}
	}))
	defer server.Close()

	own := clientWith("5ECRET")
	genuine := own.Introduce(Peer{ID: "b", URL: server.URL})
	moved := genuine
	moved.URL += "/elsewhere"
	for _, answer := range Gather[int](t.Context(), own, []Peer{{ID: "b", URL: server.URL}, moved}, "/", nil) {
		if answer.Err == nil || asked.Load() > 0 {
			t.Errorf("%+v was asked", answer.Peer)
		}
	}
	if answer := Gather[int](t.Context(), own, []Peer{genuine}, "/", nil)[0]; answer.Body != 1 {
		t.Error(answer.Err)
	}
	if shown, _ := json.Marshal(genuine); strings.Contains(string(shown), genuine.credentials.Proof) {
		t.Errorf("the API would show %s", shown)
	}
}

func TestASignatureHoldsForOneChangeAndOneReplica(t *testing.T) {
	sender, receiver, stranger := clientWith(""), clientWith(""), clientWith("")
	a, b := sender.Introduce(Peer{ID: "a"}), receiver.Introduce(Peer{ID: "b"})
	stranger.Introduce(Peer{ID: "a"})
	for name, signature := range map[string]string{
		"genuine":         sender.sign(b, "/ack", []byte("body")),
		"another key":     stranger.sign(b, "/ack", []byte("body")),
		"another replica": sender.sign(Peer{ID: "c"}, "/ack", []byte("body")),
		"another path":    sender.sign(b, "/other", []byte("body")),
		"another body":    sender.sign(b, "/ack", nil),
		"nonsense":        "a",
	} {
		r := httptest.NewRequest(http.MethodPost, "/ack", nil)
		r.Header.Set(signatureHeader, signature)
		if receiver.IsFromPeer(r, []byte("body"), []Peer{a}) != (name == "genuine") {
			t.Error(name)
		}
	}
}

func TestTheTopicIsMadeAtTheController(t *testing.T) {
	var brokers atomic.Value
	start := func(isController bool) string {
		return kafkatest.StandIn(t, map[kmsg.Key]int16{kmsg.Metadata: 5, kmsg.CreateTopics: 3}, func(req kmsg.Request) kmsg.Response {
			if _, isMetadata := req.(*kmsg.MetadataRequest); isMetadata {
				topic := kmsg.MetadataResponseTopic{Topic: new(kafka.OffsetsTopic), Partitions: make([]kmsg.MetadataResponseTopicPartition, 1)}
				return &kmsg.MetadataResponse{Brokers: brokers.Load().([]kmsg.MetadataResponseBroker), ControllerID: 2, Topics: []kmsg.MetadataResponseTopic{topic}}
			}
			code := map[bool]kafkago.Error{false: kafkago.NotController}[isController]
			return &kmsg.CreateTopicsResponse{Topics: []kmsg.CreateTopicsResponseTopic{{ErrorCode: int16(code)}}}
		})
	}
	seed := start(false)
	brokers.Store([]kmsg.MetadataResponseBroker{kafkatest.StandInBroker(1, seed), kafkatest.StandInBroker(2, start(true))})
	cluster := kafka.NewCluster(kafka.Security{}, []string{seed})
	defer cluster.Close()
	for range 3 {
		if err := newStateTopic(cluster, "g", slog.New(slog.DiscardHandler)).create(t.Context(), true); err != nil {
			t.Error(err)
		}
	}
}
