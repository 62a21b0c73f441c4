package offsets

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// fakeTopics is a topicIndex with fixed names.
type fakeTopics struct {
	names   map[[16]byte]string
	counts  map[string]int
	watched map[string]int
}

func (f *fakeTopics) name(id [16]byte) (string, bool) {
	name, known := f.names[id]
	return name, known
}

func (f *fakeTopics) partitions(topic string) int { return f.counts[topic] }

func (f *fakeTopics) watch(topic string, delta int) {
	f.watched[topic] += delta
	if f.watched[topic] == 0 {
		delete(f.watched, topic)
	}
}

type testDecoder struct {
	*decoder
	topics  *fakeTopics
	skipped []error
}

func newTestDecoder(horizon time.Time) *testDecoder {
	d := &testDecoder{topics: &fakeTopics{names: map[[16]byte]string{}, watched: map[string]int{}}}
	d.decoder = newDecoder(0, horizon, d.topics, func(_ int64, why error) { d.skipped = append(d.skipped, why) })
	return d
}

// read feeds the decoder one response, and returns the events that it gave.
func (d *testDecoder) read(batches ...[]byte) []Event {
	d.events = nil
	for data := slices.Concat(batches...); len(data) > 0; {
		data = d.readBatch(data)
	}
	return d.events
}

// groupsView is the state that a stream of events describes.
type groupsView map[string]*groupView

type groupView struct {
	Offsets map[string]int64
	Members []Member
}

func (v groupsView) group(name string) *groupView {
	if v[name] == nil {
		v[name] = &groupView{Offsets: map[string]int64{}}
	}
	return v[name]
}

func (v groupsView) apply(events []Event) {
	for _, e := range events {
		key := fmt.Sprintf("%s:%d", e.Topic, e.Partition)
		switch e.Kind {
		case KindCommit:
			v.group(e.Group).Offsets[key] = e.Offset
		case KindCommitDeleted:
			delete(v.group(e.Group).Offsets, key)
		case KindGroup:
			v.group(e.Group).Members = e.Members
		case KindGroupDeleted:
			delete(v, e.Group)
		}
	}
}

func (v groupsView) withoutEmpty() groupsView {
	maps.DeleteFunc(v, func(_ string, g *groupView) bool { return len(g.Offsets)+len(g.Members) == 0 })
	return v
}

type brokerLog struct {
	shards [][]byte
	ends   []int64
	names  map[[16]byte]string
	counts map[string]int
	want   groupsView
}

func readJSON(t testing.TB, path string, into any) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func brokerLogs(t testing.TB) map[string]brokerLog {
	t.Helper()
	found, _ := filepath.Glob("testdata/logs/*/expected.json")
	if len(found) == 0 {
		t.Fatal("no broker logs in testdata")
	}
	logs := map[string]brokerLog{}
	for _, path := range found {
		dir := filepath.Dir(path)
		var expected struct {
			EndOffsets []int64 `json:"end_offsets"`
			Groups     map[string]struct {
				Members []Member
				Offsets []struct {
					Topic     string
					Partition int32
					Offset    int64
				}
			}
		}
		var topics map[string]struct {
			Name       string
			Partitions int
		}
		readJSON(t, path, &expected)
		readJSON(t, filepath.Join(dir, "topics.json"), &topics)

		log := brokerLog{ends: expected.EndOffsets, names: map[[16]byte]string{}, counts: map[string]int{}, want: groupsView{}}
		for id, topic := range topics {
			raw, err := base64.RawURLEncoding.DecodeString(id)
			if err != nil {
				t.Fatal(err)
			}
			log.names[[16]byte(raw)] = topic.Name
			log.counts[topic.Name] = topic.Partitions
		}
		for name, g := range expected.Groups {
			log.want.group(name).Members = g.Members
			for _, o := range g.Offsets {
				log.want.group(name).Offsets[fmt.Sprintf("%s:%d", o.Topic, o.Partition)] = o.Offset
			}
		}
		for i := range log.ends {
			data, err := os.ReadFile(filepath.Join(dir, fmt.Sprintf("%d.bin", i)))
			if err != nil {
				t.Fatal(err)
			}
			log.shards = append(log.shards, data)
		}
		logs[filepath.Base(dir)] = log
	}
	return logs
}

var asTheAdminAPIShowsThem = cmp.Options{
	cmpopts.EquateEmpty(),
	cmpopts.IgnoreFields(Member{}, "Subscribed", "MaxPollIntervalMS"),
	cmpopts.SortSlices(func(a, b Member) bool { return a.ID < b.ID }),
	cmpopts.SortSlices(func(a, b int32) bool { return a < b }),
}

func TestRealLogsDecodeToWhatTheBrokerReported(t *testing.T) {
	horizons := map[string]time.Time{"every record is recent": earliest, "every record is old": latest}
	for name, log := range brokerLogs(t) {
		for age, horizon := range horizons {
			t.Run(name+"/"+age, func(t *testing.T) {
				got := groupsView{}
				for i, data := range log.shards {
					d := newTestDecoder(horizon)
					d.topics.names = log.names
					d.topics.counts = log.counts
					d.read(data)
					d.endOldHistory()
					got.apply(d.events)
					if d.next != log.ends[i] || len(d.skipped) > 0 {
						t.Errorf("partition %d: ended at %d, want %d; skipped %v", i, d.next, log.ends[i], d.skipped)
					}
					d.release()
					if len(d.topics.watched) > 0 {
						t.Errorf("partition %d: still watching %v", i, d.topics.watched)
					}
				}
				if diff := cmp.Diff(log.want.withoutEmpty(), got.withoutEmpty(), asTheAdminAPIShowsThem); diff != "" {
					t.Errorf("(-broker +decoded):\n%s", diff)
				}
			})
		}
	}
}

func TestAssignmentsAreReportedAgainOnceTheirTopicIsNamed(t *testing.T) {
	log := brokerLogs(t)["4.4.0-groups"]
	got := groupsView{}
	for _, data := range log.shards {
		d := newTestDecoder(earliest)
		d.read(data)
		d.topics.names = log.names
		d.topics.counts = log.counts
		d.nameTopics()
		got.apply(d.events)
	}
	if diff := cmp.Diff(log.want.withoutEmpty(), got.withoutEmpty(), asTheAdminAPIShowsThem); diff != "" {
		t.Errorf("(-broker +decoded):\n%s", diff)
	}
}

func TestMembersCarryTheirSubscriptionAndPollInterval(t *testing.T) {
	log := brokerLogs(t)["4.4.0-groups"]
	got := groupsView{}
	for _, data := range log.shards {
		d := newTestDecoder(earliest)
		d.topics.names = log.names
		d.topics.counts = log.counts
		got.apply(d.read(data))
	}
	checked := 0
	for name, g := range got {
		for _, m := range g.Members {
			for topic := range m.Assigned {
				checked++
				if !slices.Contains(m.Subscribed, topic) || (m.MaxPollIntervalMS <= 0 && name != "share-workers") {
					t.Errorf("%s: a member owns %s, but has %+v", name, topic, m)
				}
			}
		}
	}
	if checked < 10 {
		t.Errorf("only %d assignments were decoded", checked)
	}
}

// A response can end anywhere, and the next starts with the batch that was cut off.
func TestResponsesThatEndMidBatchLoseAndRepeatNothing(t *testing.T) {
	data := brokerLogs(t)["4.4.0-transactions"].shards[0]
	want := newTestDecoder(earliest).read(data)

	d := newTestDecoder(earliest)
	var got []Event
	for end := 0; end < len(data)+37; end += 37 {
		got = append(got, d.read(data[:min(end, len(data))])...)
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) == 0 || len(d.skipped) > 0 {
		t.Errorf("skipped %v; (-whole +in pieces):\n%s", d.skipped, diff)
	}
}
