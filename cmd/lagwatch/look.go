package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/engine"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/web"
	"lagwatch/offsets"
)

// A look is "lagwatch status" following one cluster for itself.
type look struct {
	name    string
	loop    *pipeline.Loop
	percent atomic.Int32
	err     error
}

// lookAtBrokers returns once every cluster has loaded or failed, and goes on following them until ctx ends.
func (f *statusFlags) lookAtBrokers(ctx context.Context, cmd *cobra.Command) (view, error) {
	s, err := f.rules.load(cmd)
	if err != nil {
		return nil, err
	}
	sources, err := f.clusters.sources(s.File)
	if err != nil {
		return nil, err
	}
	looks, loaded := make([]*look, len(sources)), make(chan struct{})
	var loading sync.WaitGroup
	for i, source := range sources {
		looks[i] = &look{}
		loading.Go(func() { looks[i].err = looks[i].load(ctx, s, source, f.timeout) })
	}
	go func() { loading.Wait(); close(loaded) }()
	showLoading(cmd, looks, loaded)

	var errs []error
	looks = slices.DeleteFunc(looks, func(l *look) bool { errs = append(errs, l.err); return l.err != nil })
	if len(looks) == 0 {
		return nil, errors.Join(errs...)
	} else if err := errors.Join(errs...); err != nil {
		f.clusters.log().Error("a cluster is left out", "error", err)
	}
	return func(ctx context.Context, args []string) (any, error) {
		if len(args) > 0 {
			return findGroup(ctx, looks, args[0])
		}
		lists := make([]web.GroupsBody, len(looks))
		for i, l := range looks {
			if err := l.loop.Query(ctx, func(e *engine.Engine) { lists[i] = web.Groups(e) }); err != nil {
				return nil, err
			}
		}
		if f.unowned {
			return new(web.Merge(lists).Unowned(s.Routing())), nil
		}
		return new(web.Merge(lists)), nil
	}, nil
}

func showLoading(cmd *cobra.Command, looks []*look, loaded <-chan struct{}) {
	var progress *progressLine
	if isTerminal(cmd.ErrOrStderr()) {
		progress = newProgressLine(cmd.ErrOrStderr(), "loading", func() (share float64) {
			for _, l := range looks {
				share += float64(l.percent.Load()) / 100 / float64(len(looks))
			}
			return share
		})
	}
	defer progress.clear()
	for tick := time.Tick(100 * time.Millisecond); ; progress.update() {
		select {
		case <-tick:
		case <-loaded:
			return
		}
	}
}

// load does not wait for shards that cannot be read, so that the rest can be shown.
func (l *look) load(ctx context.Context, s settings, config offsets.Config, timeout time.Duration) error {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	source, err := offsets.Open(waiting, config)
	if err != nil {
		return err
	}
	l.name, l.loop = source.Header().Cluster, pipeline.New(pipeline.Config{Engine: s.engineConfig(source.Header())})
	outcome, e := make(chan error, 1), l.loop.Engine()
	go func() {
		defer source.Close()
		var loadedAt time.Time
		told := false
		_ = l.loop.Serve(ctx, source, func(step offsets.Step) error { // which never fails
			if told {
				return nil
			}
			stats := e.Stats()
			if loadedAt.IsZero() && (e.Ready() || (stats.Shards[offsets.Blind] > 0 && stats.Shards[offsets.Loading] == 0)) {
				loadedAt = step.At
			}
			l.percent.Store(int32(100 * stats.Loaded))
			// A rate takes two polls, and the second needs a moment to be answered.
			told = !loadedAt.IsZero() && (step.At.Sub(loadedAt) > 2*config.Poll+250*time.Millisecond || stats.Groups == 0)
			if !told {
				return nil
			} else if !e.Ready() && stats.Shards[offsets.Live] == 0 {
				outcome <- errors.New("no commits can be read; the log above says why")
			}
			close(outcome)
			return nil
		})
	}()
	select {
	case err := <-outcome:
		return err
	case <-waiting.Done():
		return fmt.Errorf("__consumer_offsets had not loaded after %s; raise --timeout, or ask a running lagwatch with --server", timeout)
	}
}

func findGroup(ctx context.Context, looks []*look, name string) (any, error) {
	var found web.GroupBody
	var seen, having []string
	for _, l := range looks {
		seen = append(seen, l.name)
		if err := l.loop.Query(ctx, func(e *engine.Engine) {
			if body, has := web.Group(e, name); has {
				found = body
				having = append(having, l.name)
			}
		}); err != nil {
			return nil, err
		}
	}
	switch len(having) {
	case 0:
		return nil, errors.New(web.NoSuchGroup(strings.Join(seen, ", "), name))
	case 1:
		return &found, nil
	default:
		return nil, errors.New(web.AmbiguousGroup(strings.Join(having, ", "), name))
	}
}
