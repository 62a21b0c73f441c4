package offsets_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
	"lagwatch/offsets"
	"lagwatch/offsets/recording"
)

// A replay equals a live run only if every event that any log can give survives a recording.
func checkEventsSurviveARecording(t *testing.T, events []offsets.Event) {
	t.Helper()
	if len(events) == 0 {
		return
	}
	var file bytes.Buffer
	w, err := recording.NewWriter(&file, offsets.Header{Cluster: "c"}, false)
	if err := errors.Join(err, w.Write(offsets.Step{At: time.Unix(1e9, 0), Events: events}), w.Close()); err != nil {
		t.Fatal(err)
	}
	r, err := recording.NewReader("in.jsonl", &file)
	if err != nil {
		t.Fatal(err)
	}
	got, err := r.Next()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(events, got.Events, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("the events do not survive a recording:\n%s", diff)
	}
}

// brokerLogs returns partitions of the offsets topic from real brokers.
func brokerLogs(t testing.TB) (logs [][]byte) {
	paths, _ := filepath.Glob("groupslog/testdata/logs/*/*.bin")
	if len(paths) == 0 {
		t.Fatal("no broker logs")
	}
	for _, path := range paths {
		log, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		logs = append(logs, log)
	}
	return logs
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

func TestTheEventsOfRealLogsSurviveARecording(t *testing.T) {
	for _, log := range brokerLogs(t) {
		checkEventsSurviveARecording(t, offsets.DecodeLog(log))
	}
}

func FuzzDecodedEventsSurviveARecording(f *testing.F) {
	for _, log := range brokerLogs(f) {
		f.Add(log[:min(2000, len(log))]) // whole logs would slow the fuzzer to a few tries a second
	}
	f.Add(offsets.TenCommits())

	f.Fuzz(func(t *testing.T, log []byte) {
		checkEventsSurviveARecording(t, offsets.DecodeLog(withChecksums(log)))
	})
}

// groupRecords returns all the records in a log but the transaction markers.
func groupRecords(t testing.TB, log []byte) (records []kmsg.Record) {
	for len(log) > 0 {
		batch, rest, err := kafka.CutBatch(log)
		if err != nil {
			t.Fatal(err)
		}
		log = rest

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

// This target frames each record itself, so the fuzzer can change a field's length. In a whole log, that
// breaks the batch.
func FuzzDecodedRecordSurvivesARecording(f *testing.F) {
	seeds := map[string]int{} // by record type and value version
	for _, r := range groupRecords(f, slices.Concat(brokerLogs(f)...)) {
		kind := string(r.Key[:2]) + string(r.Value[:min(2, len(r.Value))])
		seeds[kind]++
		if seeds[kind] <= 5 {
			f.Add(r.Key, r.Value)
		}
	}

	f.Fuzz(func(t *testing.T, key, value []byte) {
		checkEventsSurviveARecording(t, offsets.DecodeRecord(key, value))
	})
}
