package offsets

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka/kafkatest"
)

func TestSourceOnOneBroker(t *testing.T) {
	cluster := kafkatest.Start(t, 1)

	t.Run("a new cluster is waited for, and left as it is", func(t *testing.T) {
		w := watch(t, kafkatest.FreeAddr(t), cluster.Addr(1))
		client := cluster.Client(t)
		w.until("ready", w.saw(KindReady))
		topics, err := client.Admin.ListTopicsWithInternal(t.Context())
		if err != nil || len(topics) > 0 || w.Header().Cluster != kafkatest.ClusterID {
			t.Fatalf("topics %v, %v, in %+v", topics.Names(), err, w.Header())
		}
		client.CreateTopic("first", 2)
		client.Write("first", 1, 30)
		client.Commit("pioneer", "first", 1, 12)
		w.until("the commit", w.committed("pioneer", "first:1", 12))
		w.until("its watermark", func() bool {
			return w.watermarks["first:1"] == Watermark{Partition: 1, End: 30, Stable: 30}
		})
		w.until("live shards", w.allShards(Live))
	})

	t.Run("history comes before its shard is live", func(t *testing.T) {
		w := watch(t, cluster.Addr(1))
		w.until("ready", w.saw(KindReady))
		commit := slices.IndexFunc(w.events, ofKind(KindCommit))
		shard := w.events[commit].Shard
		live := slices.IndexFunc(w.events, func(e Event) bool { return e.State == Live && e.Shard == shard })
		if commit > live || time.Since(w.events[commit].TS) > time.Hour || !w.allShards(Live)() {
			t.Errorf("events: %v", brief(w.events))
		}
	})

	for protocol, option := range map[string]kgo.Opt{
		"classic": kgo.Balancers(kgo.RangeBalancer()),
		"kip-848": kgo.ServerSideBalancer(),
	} {
		t.Run("members of a "+protocol+" group", func(t *testing.T) {
			w := watch(t, cluster.Addr(1))
			cluster.Client(t).CreateTopic(protocol, 2)
			consumer := cluster.Client(t, option, kgo.ConsumerGroup(protocol), kgo.ConsumeTopics(protocol),
				kgo.ClientID("worker"))
			w.until("a member that owns both partitions", func() bool {
				m := w.groups.group(protocol).Members
				isWorker := len(m) == 1 && m[0].ClientID == "worker" && m[0].Host == "/127.0.0.1"
				return isWorker && len(m[0].Assigned[protocol]) == 2
			})
			w.until("watermarks of a topic with no commit", func() bool { return w.watermarks[protocol+":1"].Partition == 1 })
			consumer.Close()
			w.until("an empty group", func() bool { return len(w.groups.group(protocol).Members) == 0 })
			_, err := cluster.Client(t).Admin.DeleteGroup(t.Context(), protocol)
			must(t, err)
			w.until("the group's deletion", w.saw(KindGroupDeleted))
		})
	}

	t.Run("an open transaction hides nothing else", func(t *testing.T) {
		w := watch(t, cluster.Addr(1))
		client := cluster.Client(t)
		client.CreateTopic("ledger", 2)
		client.Commit("etl", "ledger", 0, 1)
		producer := cluster.Client(t, kgo.TransactionalID("etl"))
		must(t, producer.BeginTransaction())
		producer.Write("ledger", 0, 5)
		commitInTransaction(t, producer, "etl", "ledger", 4)
		client.Commit("etl", "ledger", 1, 7)

		w.until("the commit after it", w.committed("etl", "ledger:1", 7))
		w.until("the stable offset", func() bool { return w.watermarks["ledger:0"] == Watermark{End: 5, Stable: 0} })
		if !w.committed("etl", "ledger:0", 1)() {
			t.Errorf("a pending commit was given: %v", w.groups["etl"].Offsets)
		}
		must(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
		w.until("the transaction's commit", w.committed("etl", "ledger:0", 4))
	})

	t.Run("a topic that is recreated", func(t *testing.T) {
		w := watch(t, cluster.Addr(1))
		client := cluster.Client(t)
		client.CreateTopic("scratch", 1)
		client.Commit("sweeper", "scratch", 0, 9)
		w.until("watermarks", func() bool {
			_, polled := w.watermarks["scratch:0"]
			return polled
		})
		w.watchlist.Watch("scratch", +1) // as a member that owns it would, across the tombstone
		_, err := client.Admin.DeleteTopic(t.Context(), "scratch")
		must(t, err)
		w.until("the tombstone", w.saw(KindCommitDeleted))
		client.CreateTopic("scratch", 1)
		client.Commit("sweeper", "scratch", 0, 2)
		w.until("the new id", w.saw(KindTopicDeleted))
		w.until("the new topic's commit, after that", func() bool {
			after := w.events[slices.IndexFunc(w.events, ofKind(KindTopicDeleted)):]
			return slices.ContainsFunc(after, func(e Event) bool { return e.Kind == KindCommit && e.Offset == 2 })
		})
	})

	t.Run("an outage is blindness, and ends by itself", func(t *testing.T) {
		w := watch(t, cluster.Addr(1))
		w.until("ready", w.saw(KindReady))
		cluster.Kill(1)
		w.until("blind shards", w.allShards(Blind))
		if w.count(func(e Event) bool { return strings.Contains(e.Reason, cluster.Addr(1)) }) != 4 {
			t.Errorf("not every shard names the broker: %+v", w.events)
		}
		cluster.Restart(1)
		cluster.Client(t).Commit("pioneer", "first", 1, 20)
		w.until("the next commit", w.committed("pioneer", "first:1", 20))
		w.until("live shards", w.allShards(Live))
		if stats := w.Stats(); stats.Records == 0 || stats.Failures == 0 || stats.Skipped > 0 {
			t.Errorf("stats: %+v", stats)
		}
	})
}

func commitInTransaction(t *testing.T, producer *kafkatest.Client, group, topic string, offset int64) {
	t.Helper()
	id, epoch, err := producer.ProducerID(t.Context())
	must(t, err)
	add := kmsg.AddOffsetsToTxnRequest{TransactionalID: group, ProducerID: id, ProducerEpoch: epoch, Group: group}
	_, err = add.RequestWith(t.Context(), producer)
	must(t, err)

	commit := kmsg.NewPtrTxnOffsetCommitRequest()
	commit.TransactionalID = group
	commit.Group = group
	commit.ProducerID = id
	commit.ProducerEpoch = epoch
	topics, err := producer.Admin.ListTopics(t.Context(), topic)
	must(t, err)
	commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{
		Topic: topic, TopicID: topics[topic].ID,
		Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: offset, LeaderEpoch: -1}},
	}}
	resp, err := commit.RequestWith(t.Context(), producer)
	if err != nil || resp.Topics[0].Partitions[0].ErrorCode != 0 {
		t.Fatalf("commit in a transaction: %+v, %v", resp, err)
	}
}

func TestEveryCommitArrivesOnceWhenALeaderDies(t *testing.T) {
	cluster := kafkatest.Start(t, 2)
	client := cluster.Client(t)
	client.CreateTopic("orders", 4)
	groups := []string{"a", "b", "c", "d"} // one on each shard, so both brokers coordinate some
	commitAll := func(offset int64) {
		for _, group := range groups {
			client.Commit(group, "orders", 0, offset)
		}
	}
	commitAll(1)
	w := watch(t, cluster.Addr(2))
	w.until("watermarks from both brokers", func() bool { return len(w.watermarks) == 4 })

	commitAll(2)
	cluster.Kill(2)
	commitAll(3)
	for p := range int32(4) {
		client.Write("orders", p, 10)
		w.until("a watermark from the survivor", func() bool {
			return w.watermarks[fmt.Sprint("orders:", p)].End == 10
		})
	}
	for _, group := range groups {
		w.until("the last commit", w.committed(group, "orders:0", 3))
		for offset := range int64(2) { // the client may itself have sent the last one twice
			isCommit := func(e Event) bool { return e.Kind == KindCommit && e.Group == group && e.Offset == offset+1 }
			if n := w.count(isCommit); n != 1 {
				t.Errorf("group %s: offset %d arrived %d times", group, offset+1, n)
			}
		}
	}
}

// serve handles each connection to a new loopback listener until the test ends, and returns its address.
func serve(t *testing.T, handle func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go handle(conn)
		}
	}()
	return listener.Addr().String()
}

func TestOpenSaysWhyABrokerCannotBeReached(t *testing.T) {
	hangsUp := serve(t, func(conn net.Conn) { _ = conn.Close() })
	closed := kafkatest.FreeAddr(t)
	_, err := Open(t.Context(), Config{Brokers: []string{closed, hangsUp}})
	for _, want := range []string{closed + ": connection refused; check that Kafka is running", hangsUp + ": it hung up"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

func TestAnAnswerThatIsTooLargeOrMalformedIsRefused(t *testing.T) {
	for _, answer := range []string{
		"HTTP/1.1 400 Bad Request\r\n\r\n",
		"\x00\x00\x00\x0a\x00\x00\x00\x01\x00\x00\x7f\xff\xff\xff",
	} {
		addr := serve(t, func(conn net.Conn) {
			_, _ = io.WriteString(conn, answer)
			_, _ = io.Copy(io.Discard, conn) // this ends when lagwatch hangs up
		})
		_, err := Open(t.Context(), Config{Brokers: []string{addr}})
		if err == nil || !strings.Contains(err.Error(), "does not answer as Kafka does") {
			t.Errorf("on %q: %v", answer, err)
		}
	}
}
