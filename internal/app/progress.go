package app

import (
	"log/slog"
	"time"

	"lagwatch/engine"
	"lagwatch/offsets"
)

const progressLogEvery = 10 * time.Second

// A progressLog tells the log how far a cluster has loaded, when it is ready, and when its model is full.
type progressLog struct {
	log       *slog.Logger
	engine    *engine.Engine
	began     time.Time
	checkedAt time.Time
	ready     bool
	dropped   int64 // the engine's count at the last check
}

func newProgressLog(log *slog.Logger, e *engine.Engine) *progressLog {
	now := time.Now()
	return &progressLog{log: log, engine: e, began: now, checkedAt: now}
}

// update is called on the loop's goroutine, after each step.
func (p *progressLog) update(at time.Time) {
	if !p.ready && p.engine.Cluster.Ready {
		p.ready = true
		headroom.noteLoaded()
		stats := p.engine.Stats()
		took := time.Since(p.began).Round(time.Millisecond)
		p.log.Info("ready", "groups", stats.Groups, "partitions", stats.Partitions, "took", took)
	}
	if at.Sub(p.checkedAt) < progressLogEvery {
		return
	}

	stats := p.engine.Stats()
	if loading := stats.Shards[offsets.Loading]; loading > 0 {
		p.log.Info("loading; the groups of live shards are judged meanwhile",
			"percent", int(100*stats.Loaded), "live", stats.Shards[offsets.Live], "loading", loading)
	}
	if stats.Dropped > p.dropped {
		p.log.Error("the model is full, so new groups and partitions are not watched",
			"groups", stats.Groups, "partitions", stats.Partitions)
	}
	p.checkedAt = at
	p.dropped = stats.Dropped
}
