package groupslog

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

// groupsView is the state that a stream of changes describes.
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

func (v groupsView) apply(changes []change) {
	for _, c := range changes {
		key := fmt.Sprintf("%s:%d", c.Commit.Topic, c.Commit.Partition)
		switch c.Kind {
		case "commit":
			v.group(c.Commit.Group).Offsets[key] = c.Commit.Offset
		case "commit_deleted":
			delete(v.group(c.Commit.Group).Offsets, key)
		case "group":
			v.group(c.Group.Name).Members = c.Group.Members
		case "group_deleted":
			delete(v, c.Group.Name)
		}
	}
}

func (v groupsView) withoutEmpty() groupsView {
	maps.DeleteFunc(v, func(_ string, g *groupView) bool { return len(g.Offsets)+len(g.Members) == 0 })
	return v
}

// A brokerLog is one folder of testdata/logs: a real broker's offsets topic, and what the broker said it held.
type brokerLog struct {
	partitions [][]byte
	ends       []int64 // by partition
	names      map[[16]byte]string
	counts     map[string]int // of each topic's partitions
	want       groupsView
}

// expectedFile is expected.json.
type expectedFile struct {
	EndOffsets []int64 `json:"end_offsets"`
	Groups     map[string]struct {
		Members []struct {
			ID       string
			ClientID string `json:"client_id"`
			Host     string
			Assigned map[string][]int32
		}
		Offsets []struct {
			Topic     string
			Partition int32
			Offset    int64
		}
	}
}

func (f *expectedFile) view() groupsView {
	view := groupsView{}
	for name, g := range f.Groups {
		group := view.group(name)
		for _, m := range g.Members {
			group.Members = append(group.Members, Member{ID: m.ID, ClientID: m.ClientID, Host: m.Host, Assigned: m.Assigned})
		}
		for _, o := range g.Offsets {
			group.Offsets[fmt.Sprintf("%s:%d", o.Topic, o.Partition)] = o.Offset
		}
	}
	return view
}

func readFile(t testing.TB, dir, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func readJSON(t testing.TB, dir, name string, into any) {
	t.Helper()
	if err := json.Unmarshal(readFile(t, dir, name), into); err != nil {
		t.Fatal(err)
	}
}

// brokerLogs loads every log, by its folder's name.
func brokerLogs(t testing.TB) map[string]brokerLog {
	t.Helper()
	found, _ := filepath.Glob("testdata/logs/*/expected.json")
	if len(found) == 0 {
		t.Fatal("no broker logs in testdata")
	}
	logs := map[string]brokerLog{}
	for _, path := range found {
		dir := filepath.Dir(path)
		logs[filepath.Base(dir)] = loadBrokerLog(t, dir)
	}
	return logs
}

func loadBrokerLog(t testing.TB, dir string) brokerLog {
	t.Helper()
	var expected expectedFile
	readJSON(t, dir, "expected.json", &expected)
	log := brokerLog{
		ends:   expected.EndOffsets,
		names:  map[[16]byte]string{},
		counts: map[string]int{},
		want:   expected.view(),
	}

	var topics map[string]struct {
		Name       string
		Partitions int
	}
	readJSON(t, dir, "topics.json", &topics)
	for id, topic := range topics {
		raw, err := base64.RawURLEncoding.DecodeString(id)
		if err != nil {
			t.Fatal(err)
		}
		log.names[[16]byte(raw)] = topic.Name
		log.counts[topic.Name] = topic.Partitions
	}

	for i := range log.ends {
		log.partitions = append(log.partitions, readFile(t, dir, fmt.Sprintf("%d.bin", i)))
	}
	return log
}

// learnTopics gives the decoder the metadata of a log's broker.
func (d *testDecoder) learnTopics(log brokerLog) {
	d.topics.names = log.names
	d.topics.counts = log.counts
}

var asTheAdminAPIShowsThem = cmp.Options{
	cmpopts.EquateEmpty(),
	cmpopts.IgnoreFields(Member{}, "Subscribed", "MaxPollIntervalMS"),
	cmpopts.SortSlices(func(a, b Member) bool { return a.ID < b.ID }),
	cmpopts.SortSlices(func(a, b int32) bool { return a < b }),
}

func TestRealLogsDecodeToWhatTheBrokerReported(t *testing.T) {
	starts := map[string]time.Time{"every record is recent": longAgo, "every record is old": farFuture}
	for name, log := range brokerLogs(t) {
		for age, reportFrom := range starts {
			t.Run(name+"/"+age, func(t *testing.T) {
				got := groupsView{}
				for i, data := range log.partitions {
					d := newTestDecoder(reportFrom)
					d.learnTopics(log)
					d.read(data)
					d.StartReporting()
					got.apply(d.changes)
					if d.NextOffset() != log.ends[i] || len(d.skipped) > 0 {
						t.Errorf("partition %d: ended at %d, want %d; skipped %v", i, d.NextOffset(), log.ends[i], d.skipped)
					}
					d.Close()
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
	for _, data := range log.partitions {
		d := newTestDecoder(longAgo)
		d.read(data)
		d.learnTopics(log)
		d.MetadataChanged()
		got.apply(d.changes)
	}
	if diff := cmp.Diff(log.want.withoutEmpty(), got.withoutEmpty(), asTheAdminAPIShowsThem); diff != "" {
		t.Errorf("(-broker +decoded):\n%s", diff)
	}
}

func TestMembersCarryTheirSubscriptionAndPollInterval(t *testing.T) {
	log := brokerLogs(t)["4.4.0-groups"]
	got := groupsView{}
	for _, data := range log.partitions {
		d := newTestDecoder(longAgo)
		d.learnTopics(log)
		got.apply(d.read(data))
	}
	checked := 0
	for name, g := range got {
		for _, m := range g.Members {
			for topic := range m.Assigned {
				checked++
				lacksPollInterval := m.MaxPollIntervalMS <= 0 && name != "share-workers"
				if !slices.Contains(m.Subscribed, topic) || lacksPollInterval {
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
	data := brokerLogs(t)["4.4.0-transactions"].partitions[0]
	want := newTestDecoder(longAgo).read(data)

	d := newTestDecoder(longAgo)
	var got []change
	for end := 0; end < len(data)+37; end += 37 {
		got = append(got, d.read(data[:min(end, len(data))])...)
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) == 0 || len(d.skipped) > 0 {
		t.Errorf("skipped %v; (-whole +in pieces):\n%s", d.skipped, diff)
	}
}
