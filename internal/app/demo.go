package app

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"syscall"

	"lagwatch/internal/api/query"
	"lagwatch/internal/app/demo"
	"lagwatch/internal/config"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers"
	"lagwatch/notifiers/terminal"
	"lagwatch/offsets"
)

// A Demo plays the built-in recording as if it were a live cluster. It leaves nothing on the disk.
type Demo struct {
	Settings  Settings
	Receivers ReceiverOptions // the terminal gets every alert, whatever other receivers there are
	Server    ServerOptions
	Speed     float64                      // how many times faster than real time to play up to the incidents
	Started   func(url, signInLink string) // is called once the dashboard answers; see [Options.SignIn]
	Log       *slog.Logger
}

// DemoTerminal has a storm printed as one message, as Slack gets it, so that it does not push the other pages off the screen.
var DemoTerminal = notifiers.Traits{HearsStorms: true}

// Run plays the demo and serves its dashboard, until ctx ends.
func (d Demo) Run(ctx context.Context) error {
	server, err := d.listen(ctx, d.Settings.Config)
	if err != nil {
		return err
	}
	defer server.close()
	server.config.Demo = true
	server.makeToken("", d.Log)

	dispatcher, err := dispatch.New(store.New(nil, d.Log), nil, server.config.ExternalURL, d.Log)
	if err != nil {
		return err
	}
	past, err := os.MkdirTemp("", "lagwatch-demo-")
	if err == nil { // without a folder, the demo only lacks its timelines
		defer os.RemoveAll(past)
		dispatcher.KeepPastIn(openArchive(past, config.History{}.Or(config.History{}), d.Log))
	}
	defer dispatcher.Close()
	if err := d.configure(dispatcher); err != nil {
		return err
	}
	feed, err := demo.Play(ctx, d.Speed)
	if err != nil {
		return err
	}
	loop, err := dispatcher.NewLoop(d.Settings.engineConfig(feed.Header))
	if err != nil {
		return err
	}

	clusters := query.NewSet(query.Config{Expected: 1, Dispatcher: dispatcher})
	clusters.RecordReload(nil, RuleOptions{NoBuiltin: true}.warnings(&config.File{}, d.Settings.Rules))
	clusters.Watch(feed.Header.Cluster, loop, query.Source{})
	go clusters.EndCaughtUpSilences(ctx)
	stopServing := server.serve(clusters, d.Log)
	defer stopServing()
	d.Started(server.config.ExternalURL, server.signInLink)
	return loop.Serve(ctx, feed, func(offsets.Step) error { return nil })
}

// listen takes any free port if the usual one is in use, as it is beside a real lagwatch.
func (d Demo) listen(ctx context.Context, file *config.File) (*httpServer, error) {
	server, err := d.Server.listen(ctx, file)
	if errors.Is(err, syscall.EADDRINUSE) && d.Server.Listen == "" {
		d.Server.Listen = "127.0.0.1:0"
		return d.Server.listen(ctx, file)
	}
	return server, err
}

func (d Demo) configure(dispatcher *dispatch.Dispatcher) error {
	all, err := d.Receivers.openWithTeams(d.Settings, dispatcher.Notes)
	if err != nil {
		return err
	}
	if known := all.opened[terminal.Name].Notifier; known == nil || known == d.Receivers.Terminal { // otherwise the config has taken the name
		all.add(terminal.Name, notifiers.Receiver{Notifier: d.Receivers.Terminal, Traits: DemoTerminal})
	}
	return all.applyTo(dispatcher, nil)
}
