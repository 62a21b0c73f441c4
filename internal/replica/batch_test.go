package replica

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
	"lagwatch/internal/storage/store"
)

var (
	habitKey  = store.Key{Kind: store.KindHabit, Cluster: "shop", Group: "bill\"ing é"}
	unsentKey = store.Key{Kind: store.KindUnsent, Cluster: "shop", Group: "billing", Name: "7"}
	noteKey   = store.Key{Kind: store.KindNote, Cluster: "shop", Group: "billing", Receiver: "chat", Name: "thread"}

	someStamp = stamp{shard: 7, claim: 3, batch: 41}

	someChanges = store.Changes{
		habitKey:  []byte(`{"interval_ns":8000000000,"left_ns":0}`),
		unsentKey: nil,
		noteKey:   bytes.Repeat([]byte("1"), 200),
	}
)

func someBatch() []byte {
	var entries []entry
	for key, value := range someChanges {
		entries = append(entries, entry{key, value, someStamp})
	}
	return encodeBatch(entries, time.Unix(1_800_000_000, 0))
}

// The values are those of the state file, whose own test holds them to its format.
func TestABatchOfFormat1IsReadWhole(t *testing.T) {
	pinned := func(name string) []byte {
		batch, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return batch
	}
	for i, batch := range [][]byte{pinned("format1.batch"), pinned("format1-stamps.batch"), someBatch()} {
		got := store.Changes{}
		fetched := slices.Concat(batch, batch[:40]) // a fetch may end in part of a batch
		next, err := decodeBatches(fetched, 0, func(e entry) {
			got[e.key] = e.value
			if isStamped := e.stamp == someStamp; isStamped != (i > 0) {
				t.Errorf("batch %d has the stamp %v", i, e.stamp)
			}
		})
		if diff := cmp.Diff(someChanges, got); diff != "" || next != 3 || err != nil {
			t.Errorf("next %d, %v\n%s", next, err, diff)
		}
	}
}

func plainBatch(records []byte) []byte {
	return kafka.EncodeBatch(kmsg.RecordBatch{NumRecords: 1, Records: records})
}

func recordOf(version string) []byte {
	headers := []kmsg.Header{{Key: formatHeader, Value: []byte(version)}}
	return kafka.EncodeRecord(kmsg.Record{Key: []byte(`["habit"]`), Headers: headers})
}

func TestATopicThatIsNewerOrAnothersIsRefused(t *testing.T) {
	for version, want := range map[string]string{"2": "from a newer lagwatch", "": "is not lagwatch's"} {
		_, err := decodeBatches(plainBatch(recordOf(version)), 0, func(entry) { t.Error("a record was taken") })
		if !errors.Is(err, errUnusable) || !strings.Contains(err.Error(), want) {
			t.Errorf("format %q: %v", version, err)
		}
	}
}

func FuzzBatches(f *testing.F) {
	f.Add(someBatch())
	f.Add(recordOf("1"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, batches := range [][]byte{data, plainBatch(data)} {
			if next, _ := decodeBatches(batches, 5, func(entry) {}); next < 5 {
				t.Errorf("it went back to %d", next)
			}
		}
	})
}
