package dispatch

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/internal/api/view"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers"
	"lagwatch/notifiers/policy"
	"lagwatch/notifiers/silence"
	"lagwatch/offsets"
	"lagwatch/rules"
)

var makeFormat = flag.String("make-format", "", "write a store to this new file; a released format's must never be made again")

var formatDawn = time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)

var thread = notifiers.Subject{Cluster: "shop", Group: "billing"}.Note("thread")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openShop opens a store for a cluster with one group. The function that it returns commits for that group, which then
// lags by 10 until it reaches offset 100.
func openShop(t *testing.T, dir string, pager notifiers.Notifier, at time.Time) (*Dispatcher, *engine.Engine, func(offset int64)) {
	log := slog.New(slog.DiscardHandler)
	disk, state, err := store.OpenFile(dir)
	must(t, err)
	d, err := New(store.New(disk, log), state, "", log)
	must(t, err)
	must(t, d.Configure(policy.Routing{Receivers: []string{"pager"}}, map[string]notifiers.Receiver{"pager": {Notifier: pager}}, nil))
	ruleSet, err := rules.Parse("test.yaml", []byte("rules: [{alert: Lag, expr: lag > 5, severity: critical}]"), measure.Catalogue)
	must(t, err)
	loop, err := d.NewLoop(engine.Config{Cluster: "shop", Rules: ruleSet})
	must(t, err)
	return d, loop.Engine(), func(offset int64) {
		at = at.Add(8 * time.Second)
		loop.Step(offsets.Step{At: at, Events: []offsets.Event{
			{Kind: offsets.KindReady}, {Kind: offsets.KindCommit, Group: "billing", Topic: "t", Offset: offset},
			{Kind: offsets.KindWatermarks, Topic: "t",
				Watermarks: []offsets.Watermark{{End: min(offset+10, 100), Stable: min(offset+10, 100)}}},
		}})
	}
}

// unzipStore returns a new data directory that holds a pinned store.
func unzipStore(t *testing.T, path string) (dir string) {
	t.Helper()
	zipped, err := os.ReadFile(path)
	must(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(zipped))
	must(t, err)
	data, err := io.ReadAll(reader)
	must(t, err)
	dir = t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "state.db"), data, 0o600))
	return dir
}

func openPinned(t *testing.T, path string, open func(*store.Store, store.Changes, string, *slog.Logger) (*Dispatcher, error)) *Dispatcher {
	log := slog.New(slog.DiscardHandler)
	disk, state, err := store.OpenFile(unzipStore(t, path))
	must(t, err)
	d, err := open(store.New(disk, log), state, "", log)
	must(t, err)
	t.Cleanup(func() { must(t, d.Close()) })
	return d
}

func TestAStoreOfFormat1OpensWhole(t *testing.T) {
	w := newWorld(t, 1)
	pager := &process{world: w}
	if *makeFormat != "" {
		makeStore(t, t.TempDir(), pager)
		return
	}

	d, e, commit := openShop(t, unzipStore(t, "testdata/format1.db.gz"), pager, formatDawn.Add(time.Hour))
	commit(90)
	if len(d.settings.Silences) != 1 || d.settings.Silences[0].Reason != "a replay" {
		t.Errorf("the silences are %+v", d.settings.Silences)
	}
	if string(d.Notes("pager").Get(thread)) != "1" {
		t.Errorf("the notes are %s", d.Notes("pager").All())
	}
	if id := d.ClusterID([]string{"kafka-1:9092"}, ""); id != "shop" {
		t.Errorf("the cluster's id is %q", id)
	}
	g, _ := view.DetailOf(e, "billing")
	if habit := g.Signals["commit_interval"].Number; habit < 7 || habit > 10 {
		t.Errorf("the signals are %v", g.Signals)
	}

	for d.Receivers()["pager"].Sent == 0 { // the opening would not be sent once the group is well
		time.Sleep(time.Millisecond)
	}
	commit(100)
	must(t, d.Close())
	heard := w.heard["pager billing"]
	if len(heard) != 2 || !heard[0].At.Equal(formatDawn.Add(8*time.Second)) ||
		heard[0].Alerts[0].Severity != rules.Critical || heard[1].Reason != notifiers.Closed {
		t.Errorf("want the unsent opening, and then a closing: %+v", heard)
	}
}

func makeStore(t *testing.T, dir string, pager *process) {
	pager.dead = true
	d, _, commit := openShop(t, dir, pager, formatDawn)
	for offset := int64(0); offset <= 90; offset += 10 {
		commit(offset)
	}
	var search silence.Matcher
	must(t, search.UnmarshalText([]byte("group=~search-.*")))
	far := time.Date(2199, 1, 1, 0, 0, 0, 0, time.UTC)
	_, err := d.AddSilence(silence.Silence{
		Matchers:      []silence.Matcher{search},
		StartsAt:      far,
		EndsAt:        far.Add(time.Hour),
		UntilCaughtUp: true,
		Author:        "ops",
		Reason:        "a replay",
	})
	must(t, err)
	d.Notes("pager").Set(thread, []byte("1"))
	d.ClusterID([]string{"kafka-1:9092"}, "shop")
	must(t, d.Close())
	zipStore(t, dir)
}

// zipStore writes a data directory's store to the file that -make-format names.
func zipStore(t *testing.T, dir string) {
	data, err := os.ReadFile(filepath.Join(dir, "state.db"))
	must(t, err)
	file, err := os.OpenFile(*makeFormat, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	must(t, err)
	zipped := gzip.NewWriter(file)
	_, err = zipped.Write(data)
	must(t, errors.Join(err, zipped.Close(), file.Close()))
}
