package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/engine/alerting"
	"lagwatch/internal/api/view"
	"lagwatch/internal/kafka/kafkatest"
)

var chaos = flag.Duration("chaos", 0, "how long TestRandomFaults goes on; it is skipped without this")

// A shop is three brokers, healthy consumers on them, and a lagwatch for each source.
type shop struct {
	*kafkatest.Cluster
	t       *testing.T
	client  *kafkatest.Client
	servers []string
	inboxes []*inbox
	probes  int64
}

var probeGroups = []string{"a", "b", "c", "d"} // one on each shard

func newShop(t *testing.T, rules string) *shop {
	// These consumers' max.poll.interval.ms is 10 s, which they really do use up while their coordinator is away.
	rules += "\n---\nrules: [{alert: PollIntervalNearlyUsed, match: {group: nobody}, expr: lag > 0}]"
	s := &shop{Cluster: kafkatest.Start(t, 3, "auto.leader.rebalance.enable=false"), t: t}
	s.client = s.Client(t)
	s.client.CreateTopic("orders", 3)
	s.client.CreateTopic("probes", 1)
	produce(t, s.Client(t))
	for group, option := range map[string]kgo.Opt{"classic": kgo.Balancers(kgo.RangeBalancer()), "kip-848": kgo.ServerSideBalancer()} {
		consumer := s.Client(t, option, kgo.ConsumerGroup(group), kgo.ConsumeTopics("orders"), kgo.AutoCommitInterval(time.Second))
		go func() {
			for t.Context().Err() == nil {
				consumer.PollFetches(t.Context())
			}
		}()
	}
	for _, source := range []string{"topic", "poll"} {
		listen, in, dir := kafkatest.FreeAddr(t), newInbox(t), t.TempDir()
		background(t, lagwatch("run", "--brokers", s.Addr(1)+","+s.Addr(2), "--cluster", "shop", "--source", source, "--listen", listen,
			"--data-dir", dir, "--webhook", in.URL, "--rules", writeFile(t, filepath.Join(dir, "rules.yaml"), rules)))
		s.servers = append(s.servers, listen)
		s.inboxes = append(s.inboxes, in)
	}
	s.settle()
	return s
}

func (s *shop) await(group string, wanted func(view.Detail) bool) {
	s.t.Helper()
	for _, server := range s.servers {
		awaitGroup(s.t, server, "shop", group, wanted)
	}
}

// settle waits until a new commit has arrived from every shard, and the consumers are seen to keep up.
func (s *shop) settle() {
	s.t.Helper()
	s.client.Write("probes", 0, 1)
	s.probes++
	for _, group := range probeGroups {
		s.client.Commit(group, "probes", 0, s.probes)
	}
	for _, group := range probeGroups {
		s.await(group, func(g view.Detail) bool { return len(g.Partitions) == 1 && *g.Partitions[0].Offset == s.probes })
	}
	for _, group := range []string{"classic", "kip-848"} {
		s.await(group, func(g view.Detail) bool {
			return g.Status == view.StatusOK && g.Signals["consume_rate"].Number > 0 && g.Signals["lag_age"].Number < 5 &&
				!slices.ContainsFunc(g.Partitions, func(p view.Partition) bool { return p.Status != "ok" })
		})
	}
}

func (s *shop) elect(how kadm.ElectLeadersHow, topics kadm.TopicsSet) {
	kafkatest.Eventually(s.t, func() error {
		_, err := s.client.Admin.ElectLeaders(s.t.Context(), how, topics)
		return err
	})
}

// expectSent checks what each lagwatch has said of groups.
func (s *shop) expectSent(want ...string) {
	s.t.Helper()
	for _, in := range s.inboxes {
		all := gist(s.t, strings.Join(in.received(), "\n"))
		s.t.Logf("sent: %q", all)
		got := slices.DeleteFunc(all, func(line string) bool { return strings.Contains(line, alerting.BlindAlert) })
		if !slices.EqualFunc(got, want, strings.HasPrefix) {
			s.t.Errorf("sent %q, want %q", got, want)
		}
	}
}

func TestBrokerFaultsPageNobodyAndResolveNothing(t *testing.T) {
	s := newShop(t, "rules: [{alert: Stuck, match: {group: stuck}, expr: lag > 0}]")
	s.client.CreateTopic("backlog", 3)
	for p := range int32(3) {
		s.client.Write("backlog", p, 5)
	}
	s.client.Commit("stuck", "backlog", 1, 1)
	s.await("stuck", func(g view.Detail) bool { return g.Status == view.StatusFiring })

	t.Log("a paused broker delays no other, and then its partitions move")
	resume := s.Pause(2)
	s.settle()
	resume()

	t.Log("an unclean election cuts a log, after a broker was killed")
	fragile := kmsg.NewCreateTopicsRequestTopic()
	fragile.Topic = "fragile"
	fragile.NumPartitions = -1
	fragile.ReplicationFactor = -1
	fragile.ReplicaAssignment = []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{2, 3}}}
	create := &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{fragile}, TimeoutMillis: 30_000}
	_, err := create.RequestWith(t.Context(), s.client)
	must(t, err)
	s.awaitInSync("fragile", 2) // so that the broker that was paused no longer takes itself for a coordinator
	s.client.Write("fragile", 0, 10)
	s.client.Commit("careful", "fragile", 0, 10)
	s.Kill(3)
	s.client.Write("fragile", 0, 10)
	s.settle() // so that each new coordinator has made a write of its own
	s.await("careful", func(g view.Detail) bool { return g.Signals["lag"].Number == 10 })
	s.Kill(2)
	s.Restart(3)
	for _, server := range s.servers {
		awaitGroup(t, server, "shop", "careful", func(g view.Detail) bool {
			s.elect(kadm.ElectLiveReplica, kadm.TopicsSet{"fragile": {0: {}}})
			return g.Signals["lag"].Number == 0
		})
	}

	t.Log("a full restart, and leaders that move back")
	s.RestartAll()
	s.elect(kadm.ElectPreferredReplica, nil)

	t.Log("a topic that is made anew, and partitions that are added")
	_, err = s.client.Admin.DeleteTopic(t.Context(), "fragile")
	must(t, err)
	s.client.CreateTopic("fragile", 1)
	s.Client(t).Write("fragile", 0, 3)
	s.Client(t).Commit("careful", "fragile", 0, 3)
	_, err = s.client.Admin.CreatePartitions(t.Context(), 1, "orders")
	must(t, err)
	s.await("kip-848", func(g view.Detail) bool { return len(g.Partitions) == 4 })
	s.await("careful", func(g view.Detail) bool { return lagging(0)(g) && *g.Partitions[0].End == 3 })
	s.settle()
	s.await("stuck", func(g view.Detail) bool { return g.Status == view.StatusFiring })
	s.expectSent("firing shop stuck Stuck")
}

// awaitInSync must not take the word of a broker that has yet to hear of the topic. If the only replica in sync were
// then killed, no write to that partition would ever be answered.
func (s *shop) awaitInSync(topic string, replicas int) {
	kafkatest.Eventually(s.t, func() error {
		ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Second)
		defer cancel()
		topics, err := s.client.Admin.ListTopicsWithInternal(ctx, topic)
		if len(topics[topic].Partitions) == 0 {
			return errors.Join(err, fmt.Errorf("the broker that answered does not know %s", topic))
		}
		for _, p := range topics[topic].Partitions {
			if len(p.ISR) < replicas {
				err = errors.Join(err, fmt.Errorf("%s has %v in sync", topic, p.ISR))
			}
		}
		return err
	})
}

// TestRandomFaults is too long for every run: go test ./cmd/lagwatch -run RandomFaults -chaos 10m -timeout 20m -v
func TestRandomFaults(t *testing.T) {
	if *chaos == 0 {
		t.Skip("it needs -chaos")
	}
	s := newShop(t, "rules: []")
	for end := time.Now().Add(*chaos); time.Now().Before(end); time.Sleep(rand.N(15 * time.Second)) {
		broker, lasts := 2+rand.IntN(2), rand.N(45*time.Second) // the first is the only controller
		switch rand.IntN(7) {
		case 0, 1:
			t.Log("kill", broker, "for", lasts)
			s.Kill(broker)
			time.Sleep(lasts)
			s.Restart(broker)
		case 2, 3:
			t.Log("pause", broker, "for", lasts)
			resume := s.Pause(broker)
			time.Sleep(lasts)
			resume()
		case 4:
			t.Log("restart all")
			s.RestartAll()
		default:
			t.Log("move leaders")
			s.elect(kadm.ElectPreferredReplica, nil)
		}
		s.awaitInSync("orders", 3)
	}
	s.settle()
	s.expectSent()
}
