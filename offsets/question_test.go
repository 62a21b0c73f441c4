package offsets

import (
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
	"lagwatch/internal/kafka/kafkatest"
	"lagwatch/internal/text/pattern"
)

// The subtests share one broker, and the later ones rely on the topics and groups that the earlier ones leave.
func TestQuestionsAndPolling(t *testing.T) {
	cluster := kafkatest.Start(t, 1,
		"share.coordinator.state.topic.replication.factor=1",
		"share.coordinator.state.topic.min.isr=1",
		"share.coordinator.state.topic.num.partitions=1")
	client := cluster.Client(t)

	t.Run("markers and aborted records are no lag, and an open transaction is named", func(t *testing.T) {
		testTailsAndTransactions(t, cluster, client)
	})
	t.Run("past watermarks come from timestamps", func(t *testing.T) {
		testPastWatermarks(t, cluster, client)
	})
	for name, method := range map[string]Method{"topic": FromTopic, "poll": ByPolling} {
		t.Run("every kind of group, by "+name, func(t *testing.T) {
			testEveryKindOfGroup(t, cluster, client, name, method)
		})
	}
}

func testTailsAndTransactions(t *testing.T, cluster *kafkatest.Cluster, client *kafkatest.Client) {
	client.CreateTopic("ledger", 2)
	client.Commit("audit", "ledger", 0, 0)
	producer := cluster.Client(t, kgo.TransactionalID("payer"))
	for _, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort, kgo.TryCommit} { // offsets 0-2, 3-5 and 6-8
		must(t, producer.BeginTransaction())
		producer.Write("ledger", 0, 2)
		must(t, producer.EndTransaction(t.Context(), end))
	}
	must(t, producer.BeginTransaction())
	producer.Write("ledger", 1, 1)

	w := watch(t, cluster.Addr(1))
	w.until("the last marker", func() bool { return w.watermarks["ledger:0"].Stable == 9 })
	w.Ask([]Question{
		{About: Tail, Topic: "ledger", Offset: 1, End: 9},
		{About: Tail, Topic: "ledger", Offset: 2, End: 9},
		{About: Tail, Topic: "ledger", Offset: 8, End: 9},
		{About: OpenTransaction, Topic: "ledger", Partition: 1},
	})
	w.until("an answer to each", func() bool { return w.answered.Len() == 4 })
	w.until("two gaps", func() bool { return w.count(ofKind(KindNoRecords)) >= 2 })

	var gaps []string
	for _, e := range w.events {
		if e.Kind == KindNoRecords {
			gaps = append(gaps, fmt.Sprint(e.Offset, e.To, e.Assumed))
		}
	}
	id := w.first(KindTransaction, "ledger").TransactionalID
	if id != "payer" || !slices.Equal(gaps, []string{"8 9 false", "2 6 false"}) {
		t.Errorf("%q holds it back, and the gaps are %q", id, gaps)
	}
}

func testPastWatermarks(t *testing.T, cluster *kafkatest.Cluster, client *kafkatest.Client) {
	client.CreateTopic("backdated", 1)
	now := time.Now()
	for minutes := 40; minutes > 0; minutes-- {
		record := &kgo.Record{Topic: "backdated", Timestamp: now.Add(-time.Duration(minutes) * time.Minute)}
		must(t, client.ProduceSync(t.Context(), record).FirstErr())
	}
	client.Commit("late", "backdated", 0, 3)

	checkEstimates := func(events []Event) (checked int) {
		for _, e := range events {
			if !e.Estimated || e.Topic != "backdated" || len(e.Watermarks) == 0 {
				continue
			}
			checked++
			want := min(40, max(0, 40-int64(now.Sub(e.TS)/time.Minute)))
			if got := e.Watermarks[0].End; got < want-1 || got > want {
				t.Errorf("%v ago the end was %d, not %d", now.Sub(e.TS), want, got)
			}
		}
		return checked
	}
	w := watch(t, cluster.Addr(1))
	w.Ask([]Question{{About: Past, Topic: "backdated", End: 40, Before: now}})
	w.until("estimates", func() bool { return checkEstimates(w.events) == len(backfillAges) })

	s, err := Open(t.Context(), Config{Brokers: []string{cluster.Addr(1)}, Poll: time.Second, History: 5 * time.Minute})
	must(t, err)
	defer s.Close()
	var past []Event
	var last time.Time
	must(t, s.Past(t.Context(), func(step Step) error {
		past = append(past, step.Events...)
		if !step.At.After(last) {
			t.Errorf("%v follows %v", step.At, last)
		}
		last = step.At
		return nil
	}))

	estimates := checkEstimates(past)
	ready := slices.IndexFunc(past, ofKind(KindReady))
	commit := slices.IndexFunc(past, func(e Event) bool { return e.Group == "late" })
	if estimates < 70 || ready < 0 || commit < ready || s.Take().At.Before(last) {
		t.Errorf("%d estimates; ready at %d, and the commit at %d", estimates, ready, commit)
	}
}

// testEveryKindOfGroup uses name for its topic, and to start the names of its groups.
func testEveryKindOfGroup(t *testing.T, cluster *kafkatest.Cluster, client *kafkatest.Client, name string, method Method) {
	w := watchWith(t, Config{
		Brokers: []string{cluster.Addr(1)},
		Method:  method,
		Groups:  pattern.Filter{Include: regexp.MustCompile("^" + name), Exclude: regexp.MustCompile("hidden$")},
		Topics:  pattern.Filter{Exclude: regexp.MustCompile("^backdated$")},
	})
	client.CreateTopic(name, 2)
	client.Commit(name+"-hidden", name, 0, 1)
	client.Commit(name+"-manual", "backdated", 0, 1)
	client.Commit(name+"-manual", name, 1, 7)

	kinds := map[string][]kgo.Opt{
		"-classic": {kgo.ConsumerGroup(name + "-classic")},
		"-848":     {kgo.ConsumerGroup(name + "-848"), kgo.ServerSideBalancer()},
	}
	if kafkatest.Release() >= "4.2" {
		kinds["-share"] = []kgo.Opt{kgo.ShareGroup(name + "-share")}
	}
	for kind, options := range kinds {
		consumer := cluster.Client(t, append(options, kgo.ConsumeTopics(name), kgo.ClientID("worker"))...)
		go func() {
			for t.Context().Err() == nil && !consumer.PollFetches(t.Context()).IsClientClosed() {
				_ = consumer.CommitUncommittedOffsets(t.Context()) // a share group acknowledges as it polls
			}
		}()
		w.until("the member and an offset of "+kind, func() bool {
			client.Write(name, 0, 1)
			g := w.groups.group(name + kind)
			hasWorker := len(g.Members) == 1 && g.Members[0].ClientID == "worker"
			return hasWorker && len(g.Members[0].Assigned[name]) == 2 && g.Offsets[name+":0"] > 0
		})
	}
	w.until("the manual commit", w.committed(name+"-manual", name+":1", 7))
	w.until("watermarks", func() bool { return w.watermarks[name+":0"].End > 0 })

	sawFilteredGroup := w.groups[name+"-hidden"] != nil || w.groups["audit"] != nil
	sawFilteredTopic := w.count(func(e Event) bool { return e.Topic == "backdated" }) > 0
	if sawFilteredGroup || sawFilteredTopic {
		t.Errorf("the filters let through some of %v", w.groups)
	}

	_, err := client.Admin.DeleteGroup(t.Context(), name+"-manual")
	must(t, err)
	w.until("the deletion", func() bool { return w.groups[name+"-manual"] == nil })
	w.until("ready", w.saw(KindReady))
	if n := w.count(func(e Event) bool { return e.Kind == KindSource && e.State == Blind }); n > 0 {
		t.Errorf("it went blind %d times", n)
	}
}

func FuzzFirstRecord(f *testing.F) {
	marker := kafka.EncodeBatch(kmsg.RecordBatch{Attributes: kafka.ControlBit})
	f.Add(marker, int64(0))
	f.Fuzz(func(t *testing.T, data []byte, from int64) {
		if got := firstRecord(from, data, kafka.Aborted{{}}); got < from {
			t.Errorf("from %d it goes back to %d", from, got)
		}
	})
}
