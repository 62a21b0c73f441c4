package dispatch

import (
	"log/slog"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/series"
	"lagwatch/internal/api/view"
	"lagwatch/internal/storage/history"
	"lagwatch/internal/storage/timeline"
	"lagwatch/notifiers/incident"
	"lagwatch/offsets"
	"lagwatch/offsets/recording"
)

// This pinned data folder is of format 1, with history, incidents, and habits that have a past. It must never be made again.
//
// In the cluster shop, four groups hung and then got five times their traffic. A member of the group wide can take 25 records a second.
const folderWithPast = "testdata/format1-past"

var pastHour = time.Date(2026, 12, 29, 4, 0, 0, 0, time.UTC)

func TestHistoryOfFormat1OpensWhole(t *testing.T) {
	kept := history.Open(folderWithPast+"/history", history.Limits{}, slog.New(slog.DiscardHandler))
	for step, want := range map[time.Duration][]float64{time.Minute: {3510, 4290, 1950}, 15 * time.Minute: {4290, 6650}} {
		read, err := kept.Read("shop", "even", history.Range{From: pastHour.Add(43 * time.Minute), To: pastHour.Add(45 * time.Minute), Step: step})
		must(t, err)
		if !slices.EqualFunc(read.Lag, want, func(v series.Value, n float64) bool { return v.Number == n }) {
			t.Errorf("by %v its lag is %v", step, read.Lag)
		}
	}
}

func TestIncidentsOfFormat1OpenWhole(t *testing.T) {
	kept := timeline.OpenLog(folderWithPast+"/incidents", 0, 0, slog.New(slog.DiscardHandler))
	all, err := kept.Summaries(timeline.Filter{})
	must(t, err)
	found, err := kept.Find("20261229-044338-8b6b7793")
	must(t, err)
	if len(all) != 7 || len(found) != 1 || found[0].Resolution != "recovered" || found[0].Labels["team"] != "pay" || found[0].Pages != 4 {
		t.Fatalf("%d incidents, and %+v", len(all), found)
	}
	notes, err := kept.Notes("shop", "even", found[0].OpenedAt, *found[0].ClosedAt)
	must(t, err)
	one := timeline.Assemble(found[0], notes)
	for _, kind := range []string{incident.Onset, incident.Fired, incident.Silenced, incident.Delivered, incident.Closed} {
		if !slices.ContainsFunc(one.Timeline, func(e incident.Entry) bool { return e.Kind == kind }) || one.Series == nil {
			t.Errorf("it has no %s, or no chart: %+v", kind, one)
		}
	}
}

func expectWideIsMeasured(t *testing.T, e *engine.Engine) {
	t.Helper()
	for second := range int64(2) {
		e.Step(offsets.Step{At: pastHour.Add(time.Hour + time.Duration(second)*time.Second), Events: []offsets.Event{
			{Kind: offsets.KindReady}, {Kind: offsets.KindCommit, Group: "wide", Topic: "wide"},
			{Kind: offsets.KindWatermarks, Topic: "wide", Watermarks: []offsets.Watermark{{End: second, Stable: second}}},
		}})
	}
	if f, hasOne := view.ForecastOf(e, e.Cluster.Listed[0], 1); len(e.Cluster.Listed) != 1 || !hasOne || !f.Measured || math.Round(f.MemberRate) != 25 {
		t.Errorf("%+v", f)
	}
}

func TestAStoreOfFormat1WithAPastOpensWhole(t *testing.T) {
	d := openPinned(t, folderWithPast+"/state.db.gz", New)
	if open := len(d.savedOf("shop").records); open != 2 {
		t.Errorf("%d incidents are open", open)
	}
	loop, err := d.NewLoop(engine.Config{Cluster: "shop"})
	must(t, err)
	expectWideIsMeasured(t, loop.Engine())
}

func TestARecordingOfFormat1WithAHabitOpensWhole(t *testing.T) {
	file, err := os.Open(folderWithPast + "/habit.jsonl")
	must(t, err)
	defer file.Close()
	reader, err := recording.NewReader("habit.jsonl", file)
	must(t, err)
	step, err := reader.Next()
	must(t, err)
	e := engine.New(engine.Config{Cluster: "shop"})
	e.Step(step)
	expectWideIsMeasured(t, e)
}
