package offsets

import (
	"encoding/binary"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafkatest"
)

func (w *watcher) first(kind Kind, topic string) Event {
	w.t.Helper()
	is := func(e Event) bool { return e.Kind == kind && e.Topic == topic }
	w.until(fmt.Sprint(kind, " on ", topic), func() bool { return w.count(is) > 0 })
	return w.events[slices.IndexFunc(w.events, is)]
}

func TestQuestionsAndPolling(t *testing.T) {
	cluster := kafkatest.Start(t, 1, "share.coordinator.state.topic.replication.factor=1", "share.coordinator.state.topic.min.isr=1", "share.coordinator.state.topic.num.partitions=1")
	client := cluster.Client(t)

	t.Run("markers and aborted records are no lag, and an open transaction is named", func(t *testing.T) {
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
		w.until("the last marker", func() bool { return w.marks["ledger:0"].Stable == 9 })
		w.Ask([]Question{
			{About: Tail, Topic: "ledger", Offset: 1, End: 9}, {About: Tail, Topic: "ledger", Offset: 2, End: 9}, {About: Tail, Topic: "ledger", Offset: 8, End: 9},
			{About: OpenTransaction, Topic: "ledger", Partition: 1},
		})
		w.until("an answer to each", func() bool { return w.answered.Len() == 4 })
		var gaps []string
		w.until("two gaps", func() bool {
			gaps = nil
			return w.count(func(e Event) bool {
				if e.Kind == KindNoRecords {
					gaps = append(gaps, fmt.Sprint(e.Offset, e.To, e.Assumed))
				}
				return e.Kind == KindNoRecords
			}) >= 2
		})
		if id := w.first(KindTransaction, "ledger").TransactionalID; id != "payer" || !slices.Equal(gaps, []string{"8 9 false", "2 6 false"}) {
			t.Errorf("%q holds it back, and the gaps are %q", id, gaps)
		}
	})

	t.Run("past watermarks come from timestamps", func(t *testing.T) {
		client.CreateTopic("old", 1)
		now := time.Now()
		for minutes := 40; minutes > 0; minutes-- {
			must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "old", Timestamp: now.Add(-time.Duration(minutes) * time.Minute)}).FirstErr())
		}
		client.Commit("late", "old", 0, 3)
		check := func(events []Event) (checked int) {
			for _, e := range events {
				if want := min(40, max(0, 40-int64(now.Sub(e.TS)/time.Minute))); e.Estimated && e.Topic == "old" && len(e.Watermarks) > 0 {
					checked++
					if e.Watermarks[0].End < want-1 || e.Watermarks[0].End > want {
						t.Errorf("%v ago the end was %d, not %d", now.Sub(e.TS), want, e.Watermarks[0].End)
					}
				}
			}
			return checked
		}
		w := watch(t, cluster.Addr(1))
		w.Ask([]Question{{About: Past, Topic: "old", End: 40, Before: now}})
		w.until("estimates", func() bool { return check(w.events) == len(backfillAges) })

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
		ready, commit := slices.IndexFunc(past, func(e Event) bool { return e.Kind == KindReady }), slices.IndexFunc(past, func(e Event) bool { return e.Group == "late" })
		if n := check(past); n < 70 || ready < 0 || commit < ready || s.Take().At.Before(last) {
			t.Errorf("%d estimates; ready at %d, and the commit at %d", n, ready, commit)
		}
	})

	for name, method := range map[string]Method{"topic": FromTopic, "poll": ByPolling} {
		t.Run("every kind of group, by "+name, func(t *testing.T) {
			w := watchWith(t, Config{
				Brokers: []string{cluster.Addr(1)}, Method: method,
				Groups: Filter{Include: regexp.MustCompile("^" + name), Exclude: regexp.MustCompile("hidden$")}, Topics: Filter{Exclude: regexp.MustCompile("^old$")},
			})
			client.CreateTopic(name, 2)
			client.Commit(name+"-hidden", name, 0, 1)
			client.Commit(name+"-manual", "old", 0, 1)
			client.Commit(name+"-manual", name, 1, 7)
			kinds := map[string][]kgo.Opt{"-classic": {kgo.ConsumerGroup(name + "-classic")}, "-848": {kgo.ConsumerGroup(name + "-848"), kgo.ServerSideBalancer()}}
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
					return len(g.Members) == 1 && g.Members[0].ClientID == "worker" && len(g.Members[0].Assigned[name]) == 2 && g.Offsets[name+":0"] > 0
				})
			}
			w.until("the manual commit", w.committed(name+"-manual", name+":1", 7))
			w.until("watermarks", func() bool { return w.marks[name+":0"].End > 0 })
			if w.groups[name+"-hidden"] != nil || w.groups["audit"] != nil || w.count(func(e Event) bool { return e.Topic == "old" }) > 0 {
				t.Errorf("the filters let through some of %v", w.groups)
			}
			_, err := client.Admin.DeleteGroup(t.Context(), name+"-manual")
			must(t, err)
			w.until("the deletion", func() bool { return w.groups[name+"-manual"] == nil })
			w.until("ready", w.saw(KindReady))
			if n := w.count(func(e Event) bool { return e.Kind == KindSource && e.State == Blind }); n > 0 {
				t.Errorf("it went blind %d times", n)
			}
		})
	}
}

func FuzzFirstRecord(f *testing.F) {
	marker := make([]byte, batchHeader)
	marker[magicAt], marker[22] = 2, controlBit
	binary.BigEndian.PutUint32(marker[lengthAt:], batchHeader-lengthEnd)
	f.Add(marker, int64(0))
	f.Fuzz(func(t *testing.T, data []byte, from int64) {
		if got := firstRecord(from, data, []kmsg.FetchResponseTopicPartitionAbortedTransaction{{}}); got < from {
			t.Errorf("from %d it goes back to %d", from, got)
		}
	})
}

func TestAGroupsShardIsKafkas(t *testing.T) {
	for name, want := range map[string]int32{"orders": 31, "my-group": 12, "polygenelubricants": 0} {
		if got := ShardOf(name, 50); got != want {
			t.Errorf("%s is on %d, want %d", name, got, want)
		}
	}
}

func TestACommitThatCannotBeDecodedBlindsItsShard(t *testing.T) {
	s := &Source{queue: newQueue(), watchlist: newWatchlist(), config: Config{Log: slog.New(slog.DiscardHandler)}}
	sh := &shard{state: Live, loaded: true}
	sh.decoder = s.newDecoder(sh)
	s.shards.Store(&[]*shard{sh})
	response := kmsg.NewFetchResponseTopicPartition()
	response.HighWatermark = 1
	response.RecordBatches = make([]byte, batchHeader)
	response.RecordBatches[magicAt], response.RecordBatches[lengthEnd-1] = 2, batchHeader-lengthEnd // and no checksum
	_, err := (&fetcher{Source: s}).read(t.Context(), cursor{sh, sh.decoder, 0}, &response)
	s.checkSight()
	if events := s.queue.take(); err != nil || len(events) != 1 || events[0].State != Blind || events[0].Reason != errUndecodable.Error() {
		t.Errorf("%+v, %v", events, err)
	}
}
