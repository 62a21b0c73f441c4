package offsets

import (
	"slices"
	"strings"
	"testing"

	"lagwatch/internal/kafka/kafkatest"
)

// blindReasons gives the last reason of each shard that is blind, without repeats.
func (w *watcher) blindReasons() (reasons []string) {
	last := map[int32]string{}
	for _, e := range w.events {
		if e.Kind == KindSource {
			last[e.Shard] = e.Reason
		}
	}
	for _, reason := range last {
		if reason != "" && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

func (w *watcher) isBlindOnlyFor(words string) func() bool {
	return func() bool {
		reasons := w.blindReasons()
		return len(reasons) == 1 && strings.Contains(reasons[0], words)
	}
}

func TestTheReasonFollowsAnOutageAndTheDoctorNamesItsPartitions(t *testing.T) {
	// The cluster takes this long to notice a dead broker, so the shards are blind for another reason first.
	cluster := kafkatest.Start(t, 2, "offsets.topic.replication.factor=1", "broker.session.timeout.ms=12000")
	client := cluster.Client(t)
	if _, err := client.Admin.CreateTopic(t.Context(), 2, 1, nil, "orders"); err != nil {
		t.Fatal(err)
	}
	client.Write("orders", 0, 1)
	for _, group := range []string{"a", "b", "c", "d"} { // one on each shard
		client.Commit(group, "orders", 0, 1)
	}
	config := Config{Brokers: []string{cluster.Addr(1)}}
	reader := watchWith(t, config)
	poller := watchWith(t, Config{Brokers: config.Brokers, Method: ByPolling})
	reader.until("readiness", reader.saw(KindReady))
	poller.until("readiness", poller.saw(KindReady))

	cluster.Kill(2)
	reader.until("the first reason", reader.isBlindOnlyFor("connection refused"))
	reader.until("the lasting reason", reader.isBlindOnlyFor("broker 2 is down"))
	poller.until("the lasting reason", poller.isBlindOnlyFor("broker 2 is down"))

	findings := Examine(t.Context(), config, "User:lagwatch")
	failed := findings[max(0, slices.IndexFunc(findings, func(f Finding) bool { return f.Verdict == Failed }))]
	for _, want := range []string{"no leader for 3 of 6 partitions", "broker 2 is down", "__consumer_offsets (", "orders (", "Start"} {
		if !strings.Contains(failed.Detail, want) {
			t.Errorf("the doctor did not say %q: %+v", want, findings)
		}
	}
}
