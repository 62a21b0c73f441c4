package main

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"lagwatch/internal/replica"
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
		member := r.newReplica(config)
		if member != nil {
			config.Lease = member.Lease
		}
		source, err := offsets.Open(ctx, config)
		if err != nil {
			return err
		}
		err = r.judge(ctx, source, member, config, unnamed)
		source.Close()
		if !errors.Is(err, errRenamed) {
			return err
		}
	}
}

func (r *runner) judge(ctx context.Context, source *offsets.Source, member *replica.Replica, config offsets.Config, unnamed *countdown) error {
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

	if member != nil {
		member.Attach(loop, source)
		r.web.Replicate(header.Cluster, member.View)
	}

	named := false
	jobs, serving := errgroup.WithContext(ctx)
	after := func(step offsets.Step) (err error) {
		if !named && source.Header().Cluster != "" {
			named = true
			if source.Header().Cluster != header.Cluster {
				return errRenamed
			}
			config.Log.Info("watching " + header.Cluster)
			if member != nil {
				jobs.Go(func() error { return member.Run(serving) })
			}
			if r.record != "" {
				p.recording, err = createRecording(r.record, header, r.cmd.OutOrStdout())
			}
			err = cmp.Or(err, unnamed.tick())
		}
		p.after(step)
		return err
	}
	jobs.Go(func() error { return loop.Serve(serving, source, after) })
	err = jobs.Wait()
	if errors.Is(err, errRenamed) {
		r.dispatcher.Retire(loop)
	} else if ctx.Err() != nil {
		return nil
	}
	return err
}
