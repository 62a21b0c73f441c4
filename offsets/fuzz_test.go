package offsets

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

// sampleRecords picks, from the real logs, a few records of each type and value version.
func sampleRecords(t testing.TB) []kmsg.Record {
	var samples []kmsg.Record
	seen := map[string]int{}
	for _, log := range brokerLogs(t) {
		for data := bytes.Join(log.shards, nil); len(data) > 0; {
			var batch kmsg.RecordBatch
			if err := batch.ReadFrom(data); err != nil {
				t.Fatal(err)
			}
			data = data[lengthEnd+batch.Length:]
			body, _ := kafka.Decompress(batch.Attributes&codecBits, batch.Records, new([]byte))
			for batch.Attributes&controlBit == 0 && len(body) > 0 {
				length, n := kbin.Varint(body)
				var r kmsg.Record
				if err := r.ReadFrom(body); err != nil {
					t.Fatal(err)
				}
				body = body[n+int(length):]
				kind := string(r.Key[:2]) + string(r.Value[:min(2, len(r.Value))])
				seen[kind]++
				if seen[kind] <= 5 {
					samples = append(samples, r)
				}
			}
		}
	}
	return samples
}

// checkDecoder holds a decoder to what the engine and the recording rely on.
func checkDecoder(t *testing.T, d *testDecoder) {
	t.Helper()
	if len(d.events) > 0 {
		got := readAll(t, write(t, false, Step{At: logTime, Events: d.events}))
		if diff := cmp.Diff(d.events, got[0].Events, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("the events do not survive a recording:\n%s", diff)
		}
	}
	d.release()
	if len(d.topics.watched) > 0 {
		t.Errorf("still watching %v", d.topics.watched)
	}
}

func FuzzLog(f *testing.F) {
	for _, log := range brokerLogs(f) {
		f.Add(log.shards[0][:min(2000, len(log.shards[0]))])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		d := newTestDecoder(earliest)
		d.read(data)
		checkDecoder(t, d)
	})
}

// FuzzBatchBody gets past the checksum, which stops nearly every input of FuzzLog.
func FuzzBatchBody(f *testing.F) {
	const headerSize = 61
	for codec := range int16(5) {
		f.Add(codec, uint8(10), batchSpec{attributes: codec}.of(roundOfCommits()...)[headerSize:])
	}
	f.Fuzz(func(t *testing.T, attributes int16, records uint8, body []byte) {
		d := newTestDecoder(earliest)
		d.read(batchSpec{attributes: attributes, producer: 7}.holding(int(records), body), marker(300, 7, markerCommit))
		if d.next != 301 {
			t.Errorf("the batch after it was not read: at %d", d.next)
		}
		checkDecoder(t, d)
	})
}

func FuzzRecord(f *testing.F) {
	for _, r := range sampleRecords(f) {
		f.Add(r.Key, r.Value)
	}
	f.Fuzz(func(t *testing.T, key, value []byte) {
		d := newTestDecoder(earliest)
		d.read(plain(0, kmsg.Record{Key: key, Value: value}, kmsg.Record{Key: key, Value: value}), plain(2, kmsg.Record{Key: key}))
		if len(d.groups) > 0 {
			t.Errorf("a tombstone left %d groups behind", len(d.groups))
		}
		checkDecoder(t, d)
	})
}

// What kmsg encodes, the decoders here must read to the same values.
func FuzzValuesAgainstKmsg(f *testing.F) {
	for version := range uint8(5) {
		f.Add(version, int64(42), "metadata", "client", "orders", int32(3))
	}
	f.Fuzz(func(t *testing.T, version uint8, offset int64, metadata, client, topic string, number int32) {
		if len(metadata)+len(client)+len(topic) > 30_000 || topic == "" || number < 0 {
			t.Skip()
		}
		v := int16(version % 5)
		commit := kmsg.OffsetCommitValue{Version: v, Offset: offset, Metadata: metadata, LeaderEpoch: number, TopicID: [16]byte{1}}
		if got, err := decodeCommitValue(commit.AppendTo(nil)); got != offset || err != nil {
			t.Errorf("commit v%d: %d, %v; want %d", v, got, err, offset)
		}

		subscription := kmsg.ConsumerMemberMetadata{Version: v % 4, Topics: []string{topic}, UserData: []byte(metadata)}
		assignment := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: topic, Partitions: []int32{number}}}}
		member := kmsg.GroupMetadataValueMember{
			MemberID: "m", InstanceID: &metadata, ClientID: client, ClientHost: "/h", RebalanceTimeoutMillis: number,
			Subscription: subscription.AppendTo(nil), Assignment: assignment.AppendTo(nil),
		}
		group := kmsg.GroupMetadataValue{Version: v, ProtocolType: "consumer", Generation: number, Leader: &client, Members: []kmsg.GroupMetadataValueMember{member, member}}
		topic = validText([]byte(topic))
		want := Member{ID: "m", ClientID: validText([]byte(client)), Host: "/h", Subscribed: []string{topic}, Assigned: map[string][]int32{topic: {number}}}
		if v >= 1 {
			want.MaxPollIntervalMS = number
		}
		got, err := decodeClassicGroup(group.AppendTo(nil))
		if err != nil || got.generation != number || !cmp.Equal(got.members, []Member{want, want}) {
			t.Errorf("group v%d: %+v, %v; want twice %+v", v, got, err, want)
		}
	})
}

func FuzzRecording(f *testing.F) {
	f.Add(write(f, false, everyKind...))
	f.Add(write(f, true, everyKind...))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := NewReader("in", bytes.NewReader(data))
		for last := earliest.Add(-1); err == nil; {
			var step Step
			step, err = r.Next()
			if err == nil && (!step.At.After(last) || len(step.Events) == 0) {
				t.Fatalf("step %v with %d events follows %v", step.At, len(step.Events), last)
			}
			last = step.At
		}
		if !errors.Is(err, io.EOF) && !bytes.HasPrefix([]byte(err.Error()), []byte("in:")) {
			t.Errorf("the error does not name the place: %v", err)
		}
	})
}
