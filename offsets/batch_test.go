package offsets

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"lagwatch/internal/kafka"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var logTime = time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)

func commitRecord(group, topic string, partition int32, offset int64) kmsg.Record {
	key := kmsg.OffsetCommitKey{Version: 1, Group: group, Topic: topic, Partition: partition}
	value := kmsg.OffsetCommitValue{Version: 3, Offset: offset}
	return kmsg.Record{Key: key.AppendTo(nil), Value: value.AppendTo(nil)}
}

func tombstone(r kmsg.Record) kmsg.Record { return kmsg.Record{Key: r.Key} }

type batchSpec struct {
	base       int64
	attributes int16
	producer   int64
	age        time.Duration
}

func (s batchSpec) of(records ...kmsg.Record) []byte {
	var body []byte
	for i, r := range records {
		r.OffsetDelta = int32(i)
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		body = r.AppendTo(body)
	}
	if codec := compress.Compression(s.attributes & codecBits).Codec(); codec != nil {
		var packed bytes.Buffer
		w := codec.NewWriter(&packed)
		_, _ = w.Write(body)
		_ = w.Close()
		body = packed.Bytes()
	}
	return s.holding(len(records), body)
}

func (s batchSpec) holding(records int, body []byte) []byte {
	millis := logTime.Add(-s.age).UnixMilli()
	raw := (&kmsg.RecordBatch{
		FirstOffset: s.base, Length: int32(49 + len(body)), Magic: 2, Attributes: s.attributes,
		LastOffsetDelta: int32(records - 1), FirstTimestamp: millis, MaxTimestamp: millis,
		ProducerID: s.producer, NumRecords: int32(records), Records: body,
	}).AppendTo(nil)
	binary.BigEndian.PutUint32(raw[magicAt+1:], kafka.Checksum(raw))
	return raw
}

func plain(base int64, records ...kmsg.Record) []byte { return batchSpec{base: base}.of(records...) }

func inTxn(base, producer int64, records ...kmsg.Record) []byte {
	return batchSpec{base: base, attributes: transactionalBit, producer: producer}.of(records...)
}

func marker(base, producer int64, kind int16) []byte {
	key := kbin.AppendInt16([]byte{0, 0}, kind)
	return batchSpec{base: base, attributes: transactionalBit | controlBit, producer: producer}.of(kmsg.Record{Key: key, Value: []byte{0}})
}

func brief(events []Event) []string {
	var lines []string
	for _, e := range events {
		line := e.Kind.String()
		if e.Kind == KindCommit {
			line = fmt.Sprint(e.Offset)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestLogsBecomeEvents(t *testing.T) {
	at := func(offset int64) kmsg.Record { return commitRecord("g", "t", 0, offset) }
	corrupt := plain(1, at(2), at(3))
	corrupt[len(corrupt)-1] ^= 1
	legacy := plain(1, at(2))
	legacy[magicAt] = 1
	newerValue := at(2)
	newerValue.Value[1] = 5
	emptyGroup := kmsg.Record{
		Key:   (&kmsg.GroupMetadataKey{Version: 2, Group: "g"}).AppendTo(nil),
		Value: (&kmsg.GroupMetadataValue{Version: 3, ProtocolType: "consumer"}).AppendTo(nil),
	}

	tests := map[string]struct {
		log     [][]byte
		want    []string
		skipped []error
	}{
		"a transaction shows nothing before its marker": {
			log: [][]byte{inTxn(0, 7, at(5))}},
		"a transaction's last commit wins": {
			log: [][]byte{inTxn(0, 7, at(5), at(6)), marker(2, 7, markerCommit)}, want: []string{"6"}},
		"an aborted transaction leaves the stored commit": {
			log: [][]byte{plain(0, at(1)), inTxn(1, 7, at(5)), marker(2, 7, markerAbort)}, want: []string{"1"}},
		"a later plain commit outlives the marker": {
			log: [][]byte{inTxn(0, 7, at(5)), plain(1, at(3)), marker(2, 7, markerCommit)}, want: []string{"3"}},
		"a tombstone cancels a pending commit": {
			log:  [][]byte{plain(0, at(1)), inTxn(1, 7, at(5)), plain(2, tombstone(at(0))), marker(3, 7, markerCommit)},
			want: []string{"1", "commit_deleted", "group_deleted"}},
		"a commit of -1 is no commit": {
			log: [][]byte{plain(0, at(1), commitRecord("g", "t", 1, 2), at(-1))}, want: []string{"1", "2", "commit_deleted"}},
		"a group's tombstone keeps its offsets": {
			log:  [][]byte{plain(0, emptyGroup), plain(1, at(1)), plain(2, tombstone(emptyGroup))},
			want: []string{"group", "1", "group"}},
		"a tombstone for something unseen is nothing": {
			log: [][]byte{plain(0, tombstone(at(0)), tombstone(emptyGroup))}},
		"of old commits only the last is given": {
			log:  [][]byte{batchSpec{age: 3 * time.Hour}.of(at(1), at(2)), plain(2, at(3), at(4))},
			want: []string{"2", "3", "4"}},
		"a corrupt batch is skipped": {
			log: [][]byte{plain(0, at(1)), corrupt, plain(3, at(4))}, want: []string{"1", "4"}, skipped: []error{errBadBatch}},
		"an old message format is skipped": {
			log: [][]byte{plain(0, at(1)), legacy, plain(2, at(3))}, want: []string{"1", "3"}, skipped: []error{errUnknown}},
		"a newer value version is skipped": {
			log: [][]byte{plain(0, newerValue, at(3))}, want: []string{"3"}, skipped: []error{errUnknown}},
		"an unknown record type is skipped": {
			log: [][]byte{plain(0, kmsg.Record{Key: []byte{0, 99}}, at(3))}, want: []string{"3"}, skipped: []error{errUnknown}},
		"a short value and a missing key are skipped": {
			log:  [][]byte{plain(0, kmsg.Record{Key: at(0).Key, Value: []byte{0, 3, 1}}, kmsg.Record{}, at(3))},
			want: []string{"3"}, skipped: []error{errMalformed, errMalformed}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			d := newTestDecoder(logTime.Add(-time.Hour))
			if got := brief(d.read(test.log...)); !slices.Equal(got, test.want) {
				t.Errorf("events %q, want %q", got, test.want)
			}
			if !slices.EqualFunc(d.skipped, test.skipped, errors.Is) {
				t.Errorf("skipped %v, want %v", d.skipped, test.skipped)
			}
		})
	}
}

func TestACorruptLastBatchIsPassedAndCountedOnce(t *testing.T) {
	batch := plain(0, commitRecord("g", "t", 0, 1), commitRecord("g", "t", 1, 1), commitRecord("g", "t", 2, 1))
	batch[len(batch)-1] ^= 1
	d := newTestDecoder(earliest)
	for fetches := 0; d.next < 3 && fetches < 10; fetches++ {
		d.read(batch)
	}
	if d.next != 3 || len(d.skipped) != 1 {
		t.Errorf("at %d having skipped %v, want 3 and one batch", d.next, d.skipped)
	}
}

func TestABatchThatInflatesPastTheLimitIsSkipped(t *testing.T) {
	bomb := kmsg.Record{Key: []byte{0, 1}, Value: make([]byte, 64<<20+1)}
	d := newTestDecoder(earliest)
	d.read(batchSpec{attributes: int16(compress.Zstd)}.of(bomb))
	if d.next != 1 || !slices.Equal(d.skipped, []error{errBadBatch}) {
		t.Errorf("at %d having skipped %v", d.next, d.skipped)
	}
}

func roundOfCommits() []kmsg.Record {
	var records []kmsg.Record
	for p := range int32(10) {
		records = append(records, commitRecord("a-group-with-a-name-longer-than-32-bytes", "a-topic-with-a-name-longer-than-32-bytes", p, 42))
	}
	return records
}

// reread decodes log as if it had been written again at the log's end.
func (d *testDecoder) reread(log [][]byte) {
	d.events = d.events[:0]
	for _, batch := range log {
		binary.BigEndian.PutUint64(batch, uint64(d.next))
		d.readBatch(batch)
	}
}

func TestACommitAllocatesNothing(t *testing.T) {
	logs := map[string][][]byte{
		"plain":         {plain(0, roundOfCommits()...)},
		"transactional": {inTxn(0, 7, roundOfCommits()...), marker(0, 7, markerCommit)},
	}
	for name, log := range logs {
		d := newTestDecoder(earliest)
		if allocs := testing.AllocsPerRun(100, func() { d.reread(log) }); allocs != 0 || len(d.events) != 10 {
			t.Errorf("%s: %v allocations for %d commits", name, allocs, len(d.events))
		}
	}
}

func BenchmarkDecodeTenCommits(b *testing.B) {
	d, log := newTestDecoder(earliest), [][]byte{plain(0, roundOfCommits()...)}
	b.ReportAllocs()
	for b.Loop() {
		d.reread(log)
	}
}
