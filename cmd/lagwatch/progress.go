package main

import (
	"cmp"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"lagwatch/engine"
	"lagwatch/offsets"
)

// progress follows a live run step by step, for the log and the recording.
type progress struct {
	log       *slog.Logger
	engine    *engine.Engine
	recording *recordingFile // nil if there is none
	began     time.Time
	ready     bool
	checkedAt time.Time
	dropped   int64
}

func (p *progress) after(step offsets.Step) {
	if p.recording != nil {
		if err := p.recording.write(step); err != nil {
			p.endRecording(err)
		}
	}
	if !p.ready && p.engine.Ready() {
		p.ready = true
		tightenHeap()
		stats := p.engine.Stats()
		p.log.Info("ready", "groups", stats.Groups, "partitions", stats.Partitions, "took", time.Since(p.began).Round(time.Millisecond))
	}
	if step.At.Sub(p.checkedAt) < 10*time.Second {
		return
	}
	stats := p.engine.Stats()
	if loading := stats.Shards[offsets.Loading]; loading > 0 {
		p.log.Info("loading; the groups of live shards are judged meanwhile", "percent", int(100*stats.Loaded), "live", stats.Shards[offsets.Live], "loading", loading)
	}
	if stats.Dropped > p.dropped {
		p.log.Error("the model is full, so new groups and partitions are not watched", "groups", stats.Groups, "partitions", stats.Partitions)
	}
	p.checkedAt = step.At
	p.dropped = stats.Dropped
}

// tightenHeap is for after loading. From then on the model is nearly all of the heap and makes
// little garbage, so Go's usual 100% of headroom would only be idle memory.
func tightenHeap() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(10)
	}
}

// endRecording only logs, because a full disk must not stop pages.
func (p *progress) endRecording(cause error) {
	if p.recording == nil {
		return
	}
	if err := cmp.Or(cause, p.recording.close()); err != nil {
		p.log.Error("the recording has stopped", "error", err)
	}
	p.recording = nil
}
