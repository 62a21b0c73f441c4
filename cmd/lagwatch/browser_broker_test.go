package main

import (
	"regexp"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka/kafkatest"
)

// The offsets topic is on both brokers, so it outlasts the second. Partition 1 of orders does not.
func TestTheDashboardWhileOneBrokerOfTwoIsLost(t *testing.T) {
	kafkatest.Need(t, kafkatest.Chromium)
	kafka := kafkatest.Start(t, 2)
	client := kafka.Client(t)
	create := kmsg.NewPtrCreateTopicsRequest()
	create.TimeoutMillis = 30_000
	create.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: "orders", NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Partition: 0, Replicas: []int32{1}}, {Partition: 1, Replicas: []int32{2}}},
	}}
	_, err := create.RequestWith(t.Context(), client)
	must(t, err)
	client.CreateTopic("mails", 1)
	client.Write("mails", 0, 10)
	client.Commit("mailer", "mails", 0, 10)
	for partition := range int32(2) {
		client.Write("orders", partition, 10)
		client.Commit("billing", "orders", partition, 10)
	}
	addr := kafkatest.FreeAddr(t)
	site, billing := "http://"+addr, "http://"+addr+"/#/group?group=billing"
	background(t, lagwatch("run", "--brokers", kafka.Addr(1), "--listen", addr, "--data-dir", t.TempDir()))
	awaitPage(t, site+"/readyz", "ready")
	b := newBrowser(t)
	b.open(site)
	b.sees("#wrong", "all clear")

	kafka.Kill(2)
	b.sees("#groups tr[data-key*=billing]", "partial", "1 of its 2 partitions cannot be read", "≥ 0")
	b.sees("#groups tr[data-key*=mailer]", "✓ ok")
	b.sees("#wrong", "not all is known")
	b.sees("#notices", "not judged in full", "broker 2")
	b.lacks("body", "Fenced")
	b.fits("lost-broker-overview")
	b.open(billing)
	b.sees("main .row", "partial")
	b.sees(".cards", "Total lag\n≥ 0")
	b.sees("tr[data-key*=orders]:last-child", "orders 1", "stale", "–")
	b.fits("lost-broker-group")
	printed := output(t, lagwatch("status", "billing", "--server", addr))
	if !regexp.MustCompile(`(?s)partial.*≥ 0.*1 of its 2 partitions.*stale`).MatchString(printed) {
		t.Errorf("status says otherwise:\n%s", printed)
	}

	kafka.Restart(2)
	b.sees("main .row", "✓ ok")
	b.lacks("main", "≥")
	b.open(site)
	b.sees("#wrong", "all clear")
}
