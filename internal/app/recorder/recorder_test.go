package recorder

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
	"lagwatch/offsets"
	"lagwatch/offsets/recording"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// recordGroup records a healthy group for a while, with one partition that stands before a transaction marker.
func recordGroup(parts Parts, stdout io.Writer, lasts time.Duration) {
	header := offsets.Header{Cluster: "c"}
	e := engine.New(engine.Config{Cluster: "c"})
	r := Start(parts, header, stdout, slog.New(slog.DiscardHandler))
	g := sim.New("g", func(step offsets.Step) {
		e.Step(step)
		r.Record(step, e)
		time.Sleep(time.Second) // in scripted time
	})
	g.AddTopic("t", 4, 10, 100)
	quiet := g.AddTopic("quiet", 1, 0, 100)[0]
	g.Scale(2)
	g.Commit(quiet)
	g.WriteMarker(quiet, false)
	g.Start()
	g.Run(lasts)
	r.Close()
}

func TestARunRecordsBesideAnOlderFileAndWithinItsBudget(t *testing.T) {
	dir := t.TempDir()
	older := filepath.Join(dir, "run.jsonl")
	must(t, os.WriteFile(older, []byte("an incident"), 0o600))
	parts, err := NewParts(older, "200kB")
	must(t, err)
	synctest.Test(t, func(*testing.T) { recordGroup(parts, nil, time.Hour) })

	if kept, _ := os.ReadFile(older); string(kept) != "an incident" {
		t.Errorf("the older file holds %.100q", kept)
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "run-*.jsonl"))
	total := 0
	for _, path := range paths[:len(paths)-1] { // the last may have only just begun
		data, _ := os.ReadFile(path)
		total += len(data)
		reader, err := recording.NewReader(path, strings.NewReader(string(data)))
		must(t, err)
		e := engine.New(engine.Config{Cluster: "c"})
		for step, err := reader.Next(); err == nil; step, err = reader.Next() {
			e.Step(step)
		}
		g, _ := view.DetailOf(e, "g")
		if g.Status != view.StatusOK || len(g.Members) != 2 || len(g.Partitions) != 5 || g.Signals["stalled_for"].Number > 5 {
			t.Errorf("by itself, %s gives %+v", path, g)
		}
	}
	if len(paths) < 5 || total > 200_000 {
		t.Errorf("%d bytes in %d files", total, len(paths))
	}
}

func TestARecordingThatHangsHoldsUpNoStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, out := io.Pipe()
		defer unread.Close()
		began := time.Now()
		const steps = 2 * maxUnrecordedSteps
		recordGroup(Parts{path: "-"}, out, steps*time.Second)
		if waited := time.Since(began) - steps*time.Second; waited > recordCloseTimeout+time.Second {
			t.Errorf("it waited for %v", waited)
		}
	})
}
