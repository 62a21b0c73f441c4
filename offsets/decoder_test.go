package offsets

import (
	"encoding/binary"
	"log/slog"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

// offlineSource has no brokers, and reports every commit since 1970.
func offlineSource() *Source {
	return newSource(Config{History: time.Since(EarliestTime), Log: slog.New(slog.DiscardHandler)}, nil)
}

func batchOf(records ...kmsg.Record) []byte {
	batch := kmsg.RecordBatch{
		LastOffsetDelta: int32(len(records) - 1),
		NumRecords:      int32(len(records)),
		FirstTimestamp:  logTime.UnixMilli(),
		MaxTimestamp:    logTime.UnixMilli(),
	}
	for i, r := range records {
		r.OffsetDelta = int32(i)
		batch.Records = append(batch.Records, kafka.EncodeRecord(r)...)
	}
	return kafka.EncodeBatch(batch)
}

func tenCommits() []byte {
	const group, topic = "a-group-with-a-name-longer-than-32-bytes", "a-topic-with-a-name-longer-than-32-bytes"
	var records []kmsg.Record
	for p := range int32(10) {
		key := kmsg.OffsetCommitKey{Version: 1, Group: group, Topic: topic, Partition: p}
		value := kmsg.OffsetCommitValue{Version: 3, Offset: 42}
		records = append(records, kmsg.Record{Key: key.AppendTo(nil), Value: value.AppendTo(nil)})
	}
	return batchOf(records...)
}

// readNext decodes a batch as if it had been written at the log's end.
func readNext(d *shardDecoder, batch []byte) {
	binary.BigEndian.PutUint64(batch, uint64(d.NextOffset()))
	d.ReadBatch(batch)
}

// reread is readNext for a loop: it first drops the events so far.
func reread(d *shardDecoder, batch []byte) {
	d.events = d.events[:0]
	readNext(d, batch)
}

func TestACommitBecomesAnEventWithoutAllocating(t *testing.T) {
	d := offlineSource().newDecoder(0, 0)
	batch := tenCommits()
	allocs := testing.AllocsPerRun(100, func() { reread(d, batch) })
	if allocs != 0 || len(d.events) != 10 {
		t.Errorf("%v allocations for %d commits", allocs, len(d.events))
	}
}

func BenchmarkTenCommitsToEvents(b *testing.B) {
	d := offlineSource().newDecoder(0, 0)
	batch := tenCommits()
	b.ReportAllocs()
	for b.Loop() {
		reread(d, batch)
	}
}

func TestEachChangeInTheLogBecomesAnEvent(t *testing.T) {
	commit := kmsg.Record{
		Key:   (&kmsg.OffsetCommitKey{Version: 1, Group: "g", Topic: "t", Partition: 2}).AppendTo(nil),
		Value: (&kmsg.OffsetCommitValue{Version: 3, Offset: 42}).AppendTo(nil),
	}
	member := kmsg.GroupMetadataValueMember{MemberID: "m", ClientID: "c", ClientHost: "/h", RebalanceTimeoutMillis: 9}
	membership := kmsg.GroupMetadataValue{Version: 3, Generation: 5, Members: []kmsg.GroupMetadataValueMember{member}}
	group := kmsg.Record{
		Key:   (&kmsg.GroupMetadataKey{Version: 2, Group: "g"}).AppendTo(nil),
		Value: membership.AppendTo(nil),
	}

	d := offlineSource().newDecoder(7, 0)
	readNext(d, batchOf(commit, group))
	readNext(d, batchOf(kmsg.Record{Key: commit.Key}, kmsg.Record{Key: group.Key}))

	members := []Member{{ID: "m", ClientID: "c", Host: "/h", MaxPollIntervalMS: 9}}
	want := []Event{
		{Kind: KindCommit, Shard: 7, TS: logTime, Group: "g", Topic: "t", Partition: 2, Offset: 42},
		{Kind: KindGroup, Shard: 7, TS: logTime, Group: "g", Generation: 5, Members: members},
		{Kind: KindCommitDeleted, Shard: 7, TS: logTime, Group: "g", Topic: "t", Partition: 2},
		{Kind: KindGroupDeleted, Shard: 7, TS: logTime, Group: "g"},
	}
	if diff := cmp.Diff(want, d.events); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestACommitThatCannotBeDecodedBlindsItsShard(t *testing.T) {
	s := offlineSource()
	sh := &shard{state: Live, loaded: true, decoder: s.newDecoder(0, 0)}
	s.shards.Store(&[]*shard{sh})

	response := kmsg.NewFetchResponseTopicPartition()
	response.HighWatermark = 1
	response.RecordBatches = kafka.EncodeBatch(kmsg.RecordBatch{})
	response.RecordBatches[kafka.BatchHeaderSize-1] ^= 1 // which breaks the checksum
	_, err := (&fetcher{Source: s}).readShard(t.Context(), cursor{shard: sh, decoder: sh.decoder}, &response)
	s.checkShards()

	events := s.queue.take()
	if err != nil || len(events) != 1 || events[0].State != Blind || events[0].Reason != errUndecodable.Error() {
		t.Errorf("%+v, %v", events, err)
	}
}
