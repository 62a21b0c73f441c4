package main

import (
	"context"
	"errors"
	"os"
	"reflect"
	"slices"
	"sync"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/config"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/reload"
	"lagwatch/internal/web"
	"lagwatch/internal/yamldoc"
	"lagwatch/notifiers"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// liveSettings are those in force, and the loops that must hear when they change.
type liveSettings struct {
	library rules.Library
	stamp   reload.Stamp // of the files as they were first read
	secrets []string     // the files of the newest config that parsed

	mu sync.Mutex
	settings
	loops  []*pipeline.Loop
	status web.ReloadStatus
}

func (l *liveSettings) newLoop(d *dispatch.Dispatcher, header offsets.Header) (*pipeline.Loop, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	loop, err := d.NewLoop(l.engineConfig(header))
	if err == nil {
		l.loops = append(l.loops, loop)
	}
	return loop, err
}

func (l *liveSettings) reloadStatus() web.ReloadStatus {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.status
}

func (r *runner) loadFirst(file *config.File) error {
	r.live.library.Catalogue, r.live.File, r.live.secrets = engine.Catalogue(), file, file.SecretFiles()
	r.live.stamp = reload.StampOf(r.watchedPaths())
	if err := r.loadRules(file, nil); err != nil {
		return err
	}
	if len(r.live.rules) == 0 {
		r.log.Warn("there are no rules, so nothing will alert")
	}
	return r.loadReceivers(file)
}

func (r *runner) watchedPaths() []string {
	paths := slices.Concat(r.rules.rulePaths(r.live.File), r.live.secrets)
	if r.rules.path != "" {
		paths = append(paths, r.rules.path)
	}
	return paths
}

func (r *runner) watchFiles(ctx context.Context, hangUps <-chan os.Signal) {
	reload.Watch(ctx, r.live.stamp, r.watchedPaths, hangUps, r.reload)
}

// reload keeps the last good config, and each rule file's last good version.
func (r *runner) reload() {
	was := r.live.File
	file, err := r.rules.read()
	if err == nil && len(was.Clusters) > 0 && len(file.Clusters) == 0 { // as when it has been cut short
		err = errors.New(r.rules.path + " has lost its clusters, so it is taken to be incomplete")
	}
	if err == nil {
		r.live.secrets, err = file.SecretFiles(), r.loadReceivers(file)
	}
	if err != nil {
		file = was
	} else if !reflect.DeepEqual(file.Fixed(), was.Fixed()) {
		r.log.Warn("only rules, overrides, receivers and routes reload; restart lagwatch for the other changes to the config")
	}
	if err := r.loadRules(file, err); err != nil {
		for _, problem := range yamldoc.Problems(err) {
			r.log.Error("a file is broken, and its last good version stays in force", "problem", problem.Error())
		}
		return
	}
	r.log.Info("reloaded", "rules", len(r.live.rules))
}

func (r *runner) loadReceivers(file *config.File) error {
	routing, receivers, err := r.receivers.open(r.cmd, file, r.dispatcher.Notes)
	if err != nil {
		return err
	}
	for name := range receivers {
		if r.shadow != nil {
			receivers[name] = r.shadow
		}
	}
	return r.dispatcher.Configure(routing, receivers)
}

// loadRules adds its own mistakes to those that the config had.
func (r *runner) loadRules(file *config.File, configErr error) error {
	own, rulesErr := r.live.library.Load(r.rules.rulePaths(file))
	all, err := r.rules.withBuiltin(file, own)
	err = errors.Join(configErr, rulesErr, err)
	warnings, overrides := warningsOf(own), file.EngineOverrides()
	for _, warning := range warnings {
		r.log.Warn("a rule can hardly be meant", "problem", warning.Error())
	}

	l := &r.live
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settings = settings{file, all}
	l.status.At, l.status.OK, l.status.Problems = time.Now().UTC(), err == nil, append(yamldoc.Problems(err), warnings...)
	if err != nil {
		l.status.Failures++
	}
	for _, loop := range l.loops {
		loop.Update(func(e *engine.Engine, _ *notifiers.Policy) { e.Reload(all, overrides) })
	}
	return err
}
