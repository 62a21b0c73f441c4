package groupslog

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestLogsBecomeChanges(t *testing.T) {
	at := func(offset int64) kmsg.Record { return commitRecord("g", "t", 0, offset) }
	corrupt := plain(1, at(2), at(3))
	corrupt[len(corrupt)-1] ^= 1
	legacy := plain(1, at(2))
	const magicAt = 16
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
			log:  [][]byte{inTxn(0, 7, at(5), at(6)), marker(2, 7, markerCommit)},
			want: []string{"6"}},
		"an aborted transaction leaves the stored commit": {
			log:  [][]byte{plain(0, at(1)), inTxn(1, 7, at(5)), marker(2, 7, markerAbort)},
			want: []string{"1"}},
		"Redpanda's transaction commits": {
			log:  [][]byte{redpanda(0, 10, nil), redpanda(1, redpandaPrepare, redpandaOffsets(5)), redpanda(2, redpandaCommit, nil)},
			want: []string{"5"}},
		"Redpanda's transaction aborts": {
			log:  [][]byte{plain(0, at(1)), redpanda(1, redpandaPrepare, redpandaOffsets(5)), redpanda(2, redpandaAbort, nil)},
			want: []string{"1"}},
		"Redpanda's layout has changed": {
			log:     [][]byte{redpanda(0, redpandaPrepare, append(redpandaOffsets(5), 0)), redpanda(1, redpandaCommit, nil)},
			skipped: []error{errMalformed}},
		"a later plain commit outlives the marker": {
			log:  [][]byte{inTxn(0, 7, at(5)), plain(1, at(3)), marker(2, 7, markerCommit)},
			want: []string{"3"}},
		"a tombstone cancels a pending commit": {
			log:  [][]byte{plain(0, at(1)), inTxn(1, 7, at(5)), plain(2, tombstone(at(0))), marker(3, 7, markerCommit)},
			want: []string{"1", "commit_deleted", "group_deleted"}},
		"a commit of -1 is no commit": {
			log:  [][]byte{plain(0, at(1), commitRecord("g", "t", 1, 2), at(-1))},
			want: []string{"1", "2", "commit_deleted"}},
		"a group's tombstone keeps its offsets": {
			log:  [][]byte{plain(0, emptyGroup), plain(1, at(1)), plain(2, tombstone(emptyGroup))},
			want: []string{"group", "1", "group"}},
		"a tombstone for something unseen is nothing": {
			log: [][]byte{plain(0, tombstone(at(0)), tombstone(emptyGroup))}},
		"of old commits only the last is given": {
			log:  [][]byte{batchSpec{age: 3 * time.Hour}.withRecords(at(1), at(2)), plain(2, at(3), at(4))},
			want: []string{"2", "3", "4"}},
		"a corrupt batch is skipped": {
			log:  [][]byte{plain(0, at(1)), corrupt, plain(3, at(4))},
			want: []string{"1", "4"}, skipped: []error{errBadBatch}},
		"an old message format is skipped": {
			log:  [][]byte{plain(0, at(1)), legacy, plain(2, at(3))},
			want: []string{"1", "3"}, skipped: []error{errUnknown}},
		"a newer value version is skipped": {
			log:  [][]byte{plain(0, newerValue, at(3))},
			want: []string{"3"}, skipped: []error{errUnknown}},
		"an unknown record type is skipped": {
			log:  [][]byte{plain(0, kmsg.Record{Key: []byte{0, 99}}, at(3))},
			want: []string{"3"}, skipped: []error{errUnknown}},
		"a short value and a missing key are skipped": {
			log:  [][]byte{plain(0, kmsg.Record{Key: at(0).Key, Value: []byte{0, 3, 1}}, kmsg.Record{}, at(3))},
			want: []string{"3"}, skipped: []error{errMalformed, errMalformed}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			d := newTestDecoder(logTime.Add(-time.Hour))
			if got := brief(d.read(test.log...)); !slices.Equal(got, test.want) {
				t.Errorf("changes %q, want %q", got, test.want)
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
	d := newTestDecoder(longAgo)
	for fetches := 0; d.NextOffset() < 3 && fetches < 10; fetches++ {
		d.read(batch)
	}
	if d.NextOffset() != 3 || len(d.skipped) != 1 {
		t.Errorf("at %d having skipped %v, want 3 and one batch", d.NextOffset(), d.skipped)
	}
}

func TestABatchThatInflatesPastTheLimitIsSkipped(t *testing.T) {
	bomb := kmsg.Record{Key: []byte{0, 1}, Value: make([]byte, 64<<20+1)}
	d := newTestDecoder(longAgo)
	d.read(batchSpec{attributes: int16(compress.Zstd)}.withRecords(bomb))
	if d.NextOffset() != 1 || !slices.Equal(d.skipped, []error{errBadBatch}) {
		t.Errorf("at %d having skipped %v", d.NextOffset(), d.skipped)
	}
}

func TestACommitAllocatesNothing(t *testing.T) {
	logs := map[string][][]byte{
		"plain":         {plain(0, roundOfCommits()...)},
		"transactional": {inTxn(0, 7, roundOfCommits()...), marker(0, 7, markerCommit)},
	}
	for name, log := range logs {
		d := newTestDecoder(longAgo)
		allocs := testing.AllocsPerRun(100, func() { d.reread(log) })
		if allocs != 0 || len(d.changes) != 10 {
			t.Errorf("%s: %v allocations for %d commits", name, allocs, len(d.changes))
		}
	}
}

func BenchmarkDecodeTenCommits(b *testing.B) {
	d := newTestDecoder(longAgo)
	log := [][]byte{plain(0, roundOfCommits()...)}
	b.ReportAllocs()
	for b.Loop() {
		d.reread(log)
	}
}
