package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"

	"lagwatch/engine"
	"lagwatch/offsets"
)

var errRenamed = errors.New("the cluster has given its id")

// A countdown calls done when it has been ticked so many times.
type countdown struct {
	left atomic.Int32
	done func() error
}

func newCountdown(n int, done func() error) *countdown {
	c := &countdown{done: done}
	c.left.Store(int32(n))
	return c
}

func (c *countdown) tick() error {
	if c.left.Add(-1) == 0 {
		return c.done()
	}
	return nil
}

// watch judges one cluster until ctx ends. One that has no name and cannot be reached goes by
// the id that it last had, or by its address, so that LagwatchBlind can still go out.
func (r *runner) watch(ctx context.Context, config offsets.Config, unnamed *countdown) error {
	config.Patient = true
	for {
		source, err := offsets.Open(ctx, config)
		if err != nil {
			return err
		}
		err = r.judge(ctx, source, config, unnamed)
		if source.Close(); !errors.Is(err, errRenamed) {
			return err
		}
	}
}

func (r *runner) judge(ctx context.Context, source *offsets.Source, config offsets.Config, unnamed *countdown) error {
	header := source.Header()
	if config.Cluster == "" {
		header.Cluster = cmp.Or(r.dispatcher.Name(config.Brokers, header.Cluster), config.Brokers[0])
	}
	loop, err := r.live.newLoop(r.dispatcher, header)
	if err != nil {
		return err
	}
	defer r.web.Watch(header.Cluster, loop, source.Stats)()
	p := &progress{log: config.Log, engine: loop.Engine(), began: time.Now(), checkedAt: time.Now()}
	defer p.endRecording(nil)

	named := false
	err = loop.Serve(ctx, source, func(step offsets.Step) (err error) {
		if !named && source.Header().Cluster != "" {
			if named = true; source.Header().Cluster != header.Cluster {
				return errRenamed
			}
			config.Log.Info("watching " + header.Cluster)
			if r.record != "" {
				p.recording, err = createRecording(r.record, header, r.cmd.OutOrStdout())
			}
			err = cmp.Or(err, unnamed.tick())
		}
		p.after(step)
		return err
	})
	if errors.Is(err, errRenamed) {
		r.dispatcher.Retire(loop)
	}
	return err
}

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
	p.checkedAt, p.dropped = step.At, stats.Dropped
}

// tightenHeap is for after loading. From then on the model is nearly all of the heap and makes
// little garbage, so Go's usual 100% of headroom would only be idle memory.
func tightenHeap() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(20)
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
