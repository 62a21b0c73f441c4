package offsets

import (
	"encoding/binary"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

// offlineSource has no brokers, and reports every commit since 1970.
func offlineSource() *Source {
	return newSource(Config{History: time.Since(earliestTime), Log: slog.New(slog.DiscardHandler)}, nil)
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

// reread decodes a batch as if it had been written again at the log's end.
func reread(d *shardDecoder, batch []byte) {
	d.events = d.events[:0]
	binary.BigEndian.PutUint64(batch, uint64(d.NextOffset()))
	d.ReadBatch(batch)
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

// withChecksums mends the checksum of every batch, which would otherwise stop nearly all that a fuzzer tries.
func withChecksums(log []byte) []byte {
	const checksumAt = 17
	log = slices.Clone(log)
	data := log
	for {
		_, rest, ok := kafka.PeekBatch(data)
		batch := data[:len(data)-len(rest)]
		if !ok || len(batch) < kafka.BatchHeaderSize {
			return log
		}
		binary.BigEndian.PutUint32(batch[checksumAt:], kafka.Checksum(batch))
		data = rest
	}
}

// A replay equals a live run only if every event that any log can give survives a recording.
func FuzzDecodedEventsSurviveARecording(f *testing.F) {
	paths, _ := filepath.Glob("../internal/groupslog/testdata/logs/*/*.bin")
	if len(paths) == 0 {
		f.Fatal("no broker logs")
	}
	for _, path := range paths {
		log, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(log)
	}
	f.Add(tenCommits())

	f.Fuzz(func(t *testing.T, log []byte) {
		d := offlineSource().newDecoder(0, 0)
		data := withChecksums(log)
		for len(data) > 0 {
			data = d.ReadBatch(data)
		}
		if len(d.events) == 0 {
			return
		}

		got := readAll(t, write(t, false, Step{At: logTime, Events: d.events}))
		if diff := cmp.Diff(d.events, got[0].Events, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("the events do not survive a recording:\n%s", diff)
		}
	})
}
