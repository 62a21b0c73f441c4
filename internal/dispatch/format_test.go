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
	"lagwatch/internal/store"
	"lagwatch/notifiers"
	"lagwatch/offsets"
	"lagwatch/rules"
)

var makeFormat = flag.String("make-format", "", "write a store to this new file; a released format's must never be made again")

var formatDawn = time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)

var thread = notifiers.NoteKey{Cluster: "shop", Group: "billing", Name: "thread"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openShop has a group that lags by 10, and a pager that may be down.
func openShop(t *testing.T, dir string, pager notifiers.Notifier, at time.Time) (*Dispatcher, *engine.Engine, func(offset int64)) {
	log := slog.New(slog.DiscardHandler)
	disk, state, err := store.OpenFile(dir)
	must(t, err)
	d, err := New(store.New(disk, log), state, "", log)
	must(t, err)
	must(t, d.Configure(notifiers.Routing{Receivers: []string{"pager"}}, map[string]notifiers.Notifier{"pager": pager}))
	ruleSet, err := rules.Parse("test.yaml", []byte("rules: [{alert: Lag, expr: lag > 5, severity: critical}]"), engine.Catalogue())
	must(t, err)
	loop, err := d.NewLoop(engine.Config{Cluster: "shop", Rules: ruleSet})
	must(t, err)
	return d, loop.Engine(), func(offset int64) {
		at = at.Add(8 * time.Second)
		loop.Step(offsets.Step{At: at, Events: []offsets.Event{
			{Kind: offsets.KindReady}, {Kind: offsets.KindCommit, Group: "billing", Topic: "t", Offset: offset},
			{Kind: offsets.KindWatermarks, Topic: "t", Watermarks: []offsets.Watermark{{End: min(offset+10, 100), Stable: min(offset+10, 100)}}},
		}})
	}
}

func TestAStoreOfFormat1OpensWhole(t *testing.T) {
	dir, w := t.TempDir(), newWorld(t, 1)
	path, pager := filepath.Join(dir, "state.db"), &process{world: w}
	if *makeFormat != "" {
		makeStore(t, dir, pager)
		return
	}
	zipped, err := os.ReadFile("testdata/format1.db.gz")
	must(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(zipped))
	must(t, err)
	data, err := io.ReadAll(reader)
	must(t, err)
	must(t, os.WriteFile(path, data, 0o600))

	d, e, commit := openShop(t, dir, pager, formatDawn.Add(time.Hour))
	commit(90)
	g, _ := e.Group("billing")
	if len(d.silences) != 1 || d.silences[0].Reason != "a replay" || string(d.Notes("pager").Get(thread)) != "1" || d.Name([]string{"kafka-1:9092"}, "") != "shop" ||
		g.Signals["commit_interval"].Number < 7 || g.Signals["commit_interval"].Number > 10 {
		t.Errorf("silences %+v, notes %s, signals %v", d.silences, d.Notes("pager").All(), g.Signals)
	}
	commit(100)
	must(t, d.Close())
	heard := w.heard["pager billing"]
	if len(heard) != 2 || !heard[0].At.Equal(formatDawn.Add(8*time.Second)) || heard[0].Alerts[0].Severity != rules.Critical || heard[1].Reason != notifiers.Closed {
		t.Errorf("want the unsent opening, and then a closing: %+v", heard)
	}
}

func makeStore(t *testing.T, dir string, pager *process) {
	pager.dead = true
	d, _, commit := openShop(t, dir, pager, formatDawn)
	for offset := int64(0); offset <= 90; offset += 10 {
		commit(offset)
	}
	var search notifiers.Matcher
	must(t, search.UnmarshalText([]byte("group=~search-.*")))
	far := time.Date(2199, 1, 1, 0, 0, 0, 0, time.UTC)
	_, err := d.AddSilence(notifiers.Silence{Matchers: []notifiers.Matcher{search}, StartsAt: far, EndsAt: far.Add(time.Hour), UntilCaughtUp: true, Author: "ops", Reason: "a replay"})
	must(t, err)
	d.Notes("pager").Set(thread, []byte("1"))
	d.Name([]string{"kafka-1:9092"}, "shop")
	must(t, d.Close())

	data, err := os.ReadFile(filepath.Join(dir, "state.db"))
	must(t, err)
	file, err := os.OpenFile(*makeFormat, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	must(t, err)
	zipped := gzip.NewWriter(file)
	_, err = zipped.Write(data)
	must(t, errors.Join(err, zipped.Close(), file.Close()))
}
