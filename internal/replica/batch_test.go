package replica

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
	"lagwatch/internal/store"
)

var (
	habitKey  = store.Key{Kind: store.KindHabit, Cluster: "shop", Group: "bill\"ing é"}
	unsentKey = store.Key{Kind: store.KindUnsent, Cluster: "shop", Group: "billing", Name: "7"}
	noteKey   = store.Key{Kind: store.KindNote, Cluster: "shop", Group: "billing", Receiver: "chat", Name: "thread"}

	someChanges = store.Changes{
		habitKey:  []byte(`{"interval_ns":8000000000,"left_ns":0}`),
		unsentKey: nil,
		noteKey:   bytes.Repeat([]byte("1"), 200),
	}
)

func someBatch() []byte {
	return encodeBatch(slices.Collect(maps.Keys(someChanges)), someChanges, time.Unix(1_800_000_000, 0))
}

// The values are those of the state file, whose own test holds them to its format.
func TestABatchOfFormat1IsReadWhole(t *testing.T) {
	released, err := os.ReadFile("testdata/format1.batch")
	if err != nil {
		t.Fatal(err)
	}
	for _, batch := range [][]byte{released, someBatch()} {
		got := store.Changes{}
		fetched := slices.Concat(batch, batch[:40]) // a fetch may end in part of a batch
		next, err := decodeBatches(fetched, 0, func(k store.Key, value []byte) { got[k] = value })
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
		_, err := decodeBatches(plainBatch(recordOf(version)), 0, func(store.Key, []byte) { t.Error("a record was taken") })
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
			if next, _ := decodeBatches(batches, 5, func(store.Key, []byte) {}); next < 5 {
				t.Errorf("it went back to %d", next)
			}
		}
	})
}
