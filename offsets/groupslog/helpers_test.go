package groupslog

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

var (
	logTime   = time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)
	longAgo   = time.Date(1970, 1, 1, 0, 0, 0, 0, time.UTC)
	farFuture = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

// fakeTopics is a TopicIndex with fixed names.
type fakeTopics struct {
	names   map[[16]byte]string
	counts  map[string]int
	watched map[string]int
}

func (f *fakeTopics) TopicName(id [16]byte) (string, bool) {
	name, known := f.names[id]
	return name, known
}

func (f *fakeTopics) PartitionCount(topic string) int { return f.counts[topic] }

func (f *fakeTopics) Watch(topic string, delta int) {
	f.watched[topic] += delta
	if f.watched[topic] == 0 {
		delete(f.watched, topic)
	}
}

// A change is one call of a sink.
type change struct {
	Kind   string // commit, commit_deleted, group or group_deleted
	Commit Commit
	Group  Group
}

// brief gives a commit's offset, and the kind of any other change.
func brief(changes []change) []string {
	var lines []string
	for _, c := range changes {
		line := c.Kind
		if c.Kind == "commit" {
			line = fmt.Sprint(c.Commit.Offset)
		}
		lines = append(lines, line)
	}
	return lines
}

// A testDecoder is a decoder that is its own sink.
type testDecoder struct {
	*Decoder
	topics  *fakeTopics
	changes []change
	skipped []error
}

func newTestDecoder(reportFrom time.Time) *testDecoder {
	d := &testDecoder{topics: &fakeTopics{watched: map[string]int{}}}
	d.Decoder = NewDecoder(Config{Sink: d, Topics: d.topics, ReportFrom: reportFrom})
	return d
}

func (d *testDecoder) Commit(c Commit) {
	d.changes = append(d.changes, change{Kind: "commit", Commit: c})
}

func (d *testDecoder) CommitDeleted(c Commit) {
	d.changes = append(d.changes, change{Kind: "commit_deleted", Commit: c})
}

func (d *testDecoder) Group(g Group) {
	g.Members = slices.Clone(g.Members)
	d.changes = append(d.changes, change{Kind: "group", Group: g})
}

func (d *testDecoder) GroupDeleted(name string, unixMilli int64) {
	d.changes = append(d.changes, change{Kind: "group_deleted", Group: Group{Name: name, UnixMilli: unixMilli}})
}

func (d *testDecoder) Skipped(skip Skip) { d.skipped = append(d.skipped, skip.Reason) }

// read feeds the decoder one response, and returns the changes that it reported.
func (d *testDecoder) read(batches ...[]byte) []change {
	d.changes = nil
	data := slices.Concat(batches...)
	for len(data) > 0 {
		data = d.ReadBatch(data)
	}
	return d.changes
}

// reread decodes log as if it had been written again at the log's end.
func (d *testDecoder) reread(log [][]byte) {
	d.changes = d.changes[:0]
	for _, batch := range log {
		binary.BigEndian.PutUint64(batch, uint64(d.NextOffset()))
		d.ReadBatch(batch)
	}
}

func commitRecord(group, topic string, partition int32, offset int64) kmsg.Record {
	key := kmsg.OffsetCommitKey{Version: 1, Group: group, Topic: topic, Partition: partition}
	value := kmsg.OffsetCommitValue{Version: 3, Offset: offset}
	return kmsg.Record{Key: key.AppendTo(nil), Value: value.AppendTo(nil)}
}

func tombstone(r kmsg.Record) kmsg.Record { return kmsg.Record{Key: r.Key} }

func roundOfCommits() []kmsg.Record {
	const group, topic = "a-group-with-a-name-longer-than-32-bytes", "a-topic-with-a-name-longer-than-32-bytes"
	var records []kmsg.Record
	for p := range int32(10) {
		records = append(records, commitRecord(group, topic, p, 42))
	}
	return records
}

// A batchSpec is the header of a batch that a test makes.
type batchSpec struct {
	base       int64
	attributes int16
	producer   int64
	age        time.Duration // before logTime
}

func (s batchSpec) withRecords(records ...kmsg.Record) []byte {
	var body []byte
	for i, r := range records {
		r.OffsetDelta = int32(i)
		body = append(body, kafka.EncodeRecord(r)...)
	}
	if codec := compress.Compression(s.attributes & kafka.CodecBits).Codec(); codec != nil {
		var packed bytes.Buffer
		w := codec.NewWriter(&packed)
		_, _ = w.Write(body)
		_ = w.Close()
		body = packed.Bytes()
	}
	return s.withBody(len(records), body)
}

func (s batchSpec) withBody(records int, body []byte) []byte {
	millis := logTime.Add(-s.age).UnixMilli()
	return kafka.EncodeBatch(kmsg.RecordBatch{
		FirstOffset:     s.base,
		Attributes:      s.attributes,
		LastOffsetDelta: int32(records - 1),
		FirstTimestamp:  millis,
		MaxTimestamp:    millis,
		ProducerID:      s.producer,
		NumRecords:      int32(records),
		Records:         body,
	})
}

func plain(base int64, records ...kmsg.Record) []byte {
	return batchSpec{base: base}.withRecords(records...)
}

func inTxn(base, producer int64, records ...kmsg.Record) []byte {
	return batchSpec{base: base, attributes: kafka.TransactionalBit, producer: producer}.withRecords(records...)
}

func marker(base, producer int64, kind int16) []byte {
	spec := batchSpec{base: base, attributes: kafka.TransactionalBit | kafka.ControlBit, producer: producer}
	return spec.withRecords(kmsg.Record{Key: kbin.AppendInt16([]byte{0, 0}, kind), Value: []byte{0}})
}

// redpanda makes one of Redpanda's control batches, of the producer 7.
func redpanda(base int64, kind byte, value []byte) []byte {
	key := binary.LittleEndian.AppendUint64([]byte{kind}, 7)
	return batchSpec{base: base, attributes: kafka.ControlBit, producer: 7}.withRecords(kmsg.Record{Key: key, Value: value})
}

// redpandaOffsets is the value in which a transaction commits an offset of the group g on t/0.
func redpandaOffsets(offset int64) (value []byte) {
	for _, field := range []any{
		int8(0), int32(1), []byte("g"), int64(7), int16(0), int64(3), int32(1),
		int32(1), []byte("t"), int32(0), offset, int32(-1), true, int32(2), []byte("md"),
	} {
		value, _ = binary.Append(value, binary.LittleEndian, field)
	}
	return value
}
