package groupslog

import (
	"bytes"
	"reflect"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

// sampleRecords picks, from the real logs, a few records of each type and value version.
func sampleRecords(t testing.TB) []kmsg.Record {
	var samples []kmsg.Record
	seen := map[string]int{}
	for _, log := range brokerLogs(t) {
		for _, r := range groupRecords(t, bytes.Join(log.partitions, nil)) {
			kind := string(r.Key[:2]) + string(r.Value[:min(2, len(r.Value))])
			seen[kind]++
			if seen[kind] <= 5 {
				samples = append(samples, r)
			}
		}
	}
	return samples
}

// groupRecords returns all the records in data but the transaction markers.
func groupRecords(t testing.TB, data []byte) (records []kmsg.Record) {
	for len(data) > 0 {
		batch, rest, err := kafka.CutBatch(data)
		if err != nil {
			t.Fatal(err)
		}
		data = rest

		body, _ := batch.Records(new([]byte)) // an empty batch may have nothing to decompress
		for !batch.IsControl() && len(body) > 0 {
			var r kmsg.Record
			rest, ok := kafka.CutRecord(&r, body)
			if !ok {
				t.Fatalf("the batch at offset %d has a bad record", batch.BaseOffset)
			}
			body = rest
			records = append(records, r)
		}
	}
	return records
}

// checkDecoder holds a decoder to what the engine and recordings rely on. That its changes really do
// survive a recording is fuzzed in the offsets package, which turns them into events.
func checkDecoder(t *testing.T, d *testDecoder) {
	t.Helper()
	for _, c := range d.changes {
		isCommit := c.Kind == "commit" || c.Kind == "commit_deleted"
		if isCommit && (c.Commit.Topic == "" || c.Commit.Partition < 0) {
			t.Errorf("a commit names no partition: %+v", c)
		}
		for _, name := range c.names() {
			if !utf8.ValidString(name) {
				t.Errorf("%q is not UTF-8, in %+v", name, c)
			}
		}
	}

	d.Close()
	if len(d.topics.watched) > 0 {
		t.Errorf("still watching %v", d.topics.watched)
	}
}

// names lists every string in a change.
func (c change) names() []string {
	names := []string{c.Commit.Group, c.Commit.Topic, c.Group.Name}
	for _, m := range c.Group.Members {
		names = append(names, m.ID, m.ClientID, m.Host)
		names = append(names, m.Subscribed...)
	}
	return slices.Concat(names, AssignedTopics(c.Group.Members))
}

func FuzzLog(f *testing.F) {
	for _, log := range brokerLogs(f) {
		f.Add(log.partitions[0][:min(2000, len(log.partitions[0]))])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		d := newTestDecoder(longAgo)
		d.read(data)
		checkDecoder(t, d)
	})
}

// FuzzBatchBody gets past the checksum, which stops nearly every input of FuzzLog.
func FuzzBatchBody(f *testing.F) {
	for codec := range int16(5) {
		f.Add(codec, uint8(10), batchSpec{attributes: codec}.withRecords(roundOfCommits()...)[kafka.BatchHeaderSize:])
	}
	f.Fuzz(func(t *testing.T, attributes int16, records uint8, body []byte) {
		d := newTestDecoder(longAgo)
		batch := batchSpec{attributes: attributes, producer: 7}.withBody(int(records), body)
		d.read(batch, marker(300, 7, markerCommit))
		if d.NextOffset() != 301 {
			t.Errorf("the batch after it was not read: at %d", d.NextOffset())
		}
		checkDecoder(t, d)
	})
}

func FuzzRecord(f *testing.F) {
	for _, r := range sampleRecords(f) {
		f.Add(r.Key, r.Value)
	}
	f.Fuzz(func(t *testing.T, key, value []byte) {
		d := newTestDecoder(longAgo)
		r := kmsg.Record{Key: key, Value: value}
		d.read(plain(0, r, r), plain(2, tombstone(r)))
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
		commit := kmsg.OffsetCommitValue{
			Version:     v,
			Offset:      offset,
			Metadata:    metadata,
			LeaderEpoch: number,
			TopicID:     [16]byte{1},
		}
		if got, err := decodeCommitValue(commit.AppendTo(nil)); got != offset || err != nil {
			t.Errorf("commit v%d: %d, %v; want %d", v, got, err, offset)
		}

		subscription := kmsg.ConsumerMemberMetadata{Version: v % 4, Topics: []string{topic}, UserData: []byte(metadata)}
		assignment := kmsg.ConsumerMemberAssignment{
			Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: topic, Partitions: []int32{number}}},
		}
		member := kmsg.GroupMetadataValueMember{
			MemberID:               "m",
			InstanceID:             &metadata,
			ClientID:               client,
			ClientHost:             "/h",
			RebalanceTimeoutMillis: number,
			Subscription:           subscription.AppendTo(nil),
			Assignment:             assignment.AppendTo(nil),
		}
		group := kmsg.GroupMetadataValue{
			Version:      v,
			ProtocolType: "consumer",
			Generation:   number,
			Leader:       &client,
			Members:      []kmsg.GroupMetadataValueMember{member, member},
		}

		topic = ValidText([]byte(topic))
		want := Member{
			ID:         "m",
			ClientID:   ValidText([]byte(client)),
			Host:       "/h",
			Subscribed: []string{topic},
			Assigned:   map[string][]int32{topic: {number}},
		}
		if v >= 1 {
			want.MaxPollIntervalMS = number
		}
		got, err := decodeClassicGroup(group.AppendTo(nil))
		if err != nil || got.generation != number || !cmp.Equal(got.members, []Member{want, want}) {
			t.Errorf("group v%d: %+v, %v; want twice %+v", v, got, err, want)
		}
	})
}

// Within a batch, a commit that is like the one before it is not parsed. In a batch of its own, each is.
func FuzzACommitReadsTheSameAfterAnother(f *testing.F) {
	key := (&kmsg.OffsetCommitKey{Version: 1, Group: "g", Topic: "t", Partition: 1}).AppendTo(nil)
	for version := range int16(5) {
		value := (&kmsg.OffsetCommitValue{Version: version, Offset: 7, LeaderEpoch: 3, Metadata: "ab"}).AppendTo(nil)
		for at := range uint(len(key) + len(value)) {
			f.Add(key, value, at, byte(0x81))
		}
		f.Add(append(slices.Clone(key), 0, 0), value, uint(len(key)), byte(1))
	}
	f.Fuzz(func(t *testing.T, key, value []byte, at uint, flipped byte) {
		changed := slices.Concat(key, value, []byte{0})
		changed[at%uint(len(changed))] ^= flipped
		first := kmsg.Record{Key: key, Value: value}
		second := kmsg.Record{Key: changed[:len(key)], Value: changed[len(key) : len(changed)-1]}

		commitsOf := func(batches ...[]byte) (all []any) {
			d := newTestDecoder(longAgo)
			for _, c := range d.read(batches...) {
				if c.Commit.Topic != "" {
					c.Commit.UnixMilli = 0
					all = append(all, c.Commit)
				}
			}
			return append(all, d.skipped)
		}
		if together, apart := commitsOf(plain(0, first, second)), commitsOf(plain(0, first), plain(1, second)); !reflect.DeepEqual(together, apart) {
			t.Errorf("together %v, and apart %v", together, apart)
		}
	})
}
