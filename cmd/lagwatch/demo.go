package main

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/internal/demo"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/store"
	"lagwatch/internal/web"
	"lagwatch/internal/yamldoc"
	"lagwatch/notifiers"
	"lagwatch/offsets"
)

type demoFlags struct {
	rules     ruleFlags
	receivers receiverFlags
	server    serverFlags
	speed     float64
}

func demoCommand() *cobra.Command {
	var flags demoFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See lagwatch at work, with no set-up",
		Long: "Play a recording of a real cluster, print its alerts, and serve the dashboard until Ctrl-C.\n" +
			"Give it rules or receivers to try them with no cluster.",
		Args: cobra.NoArgs,
		RunE: flags.run,
	}
	flags.rules.register(cmd)
	flags.receivers.register(cmd)
	flags.server.register(cmd)
	cmd.Flags().Float64Var(&flags.speed, "speed", 200, "how many times faster than real time to play up to the incidents; 0 only prints every alert, and exits")
	return cmd
}

func (f *demoFlags) run(cmd *cobra.Command, _ []string) error {
	if valid := f.speed == 0 || f.speed >= 1; !valid {
		return wrongCallf("--speed must be 1 or more, or 0 to print every alert at once")
	}
	s, err := f.rules.load(cmd)
	switch {
	case err != nil:
		return err
	case f.speed > 0:
		return f.serve(cmd, s)
	case len(f.receivers.webhooks)+len(f.receivers.slacks) > 0:
		return wrongCallf("--speed 0 only prints; leave it out to send to receivers")
	}
	out, p := cmd.OutOrStdout(), &player{}
	if err := p.open("demo", bytes.NewReader(demo.Recording)); err != nil {
		return err
	}
	fmt.Fprintf(out, "%s\n\n", demo.Story)
	p.add(cmd.Context(), s.offline(p.Header(), ""), notifiers.NewTerminal(out, wantsColour(out)))
	if err := p.play(cmd.Context()); err != nil && !errors.Is(err, errInterrupted) {
		return err
	}
	_, err = fmt.Fprintf(out, "%s\nTo watch your own cluster: lagwatch run --brokers HOST:PORT\n", p.summary())
	return err
}

func (f *demoFlags) serve(cmd *cobra.Command, s settings) error {
	out, log := cmd.OutOrStdout(), slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	site, err := f.server.listen(cmd.Context(), s.File)
	if errors.Is(err, syscall.EADDRINUSE) && f.server.addr == "" { // as beside a real lagwatch
		f.server.addr = "127.0.0.1:0"
		site, err = f.server.listen(cmd.Context(), s.File)
	}
	if err != nil {
		return err
	}
	defer site.Close()
	d, err := dispatch.New(store.New(nil, log), nil, site.ExternalURL, log)
	if err != nil {
		return err
	}
	defer d.Close()
	routing, receivers, err := f.receivers.open(cmd, s.File, d.Notes)
	if err != nil {
		return err
	}
	if !slices.Contains(routing.Receivers, terminalReceiver) {
		routing.Receivers = append(routing.Receivers, terminalReceiver)
		routing.Always = append(routing.Always, terminalReceiver)
		receivers[terminalReceiver] = notifiers.NewTerminal(out, wantsColour(out))
	}
	feed, err := demo.Play(cmd.Context(), f.speed)
	if err := errors.Join(err, d.Configure(routing, receivers)); err != nil {
		return err
	}
	loop, err := d.NewLoop(s.engineConfig(feed.Header))
	if err != nil {
		return err
	}

	loaded := web.ReloadStatus{At: time.Now().UTC(), OK: true, Problems: append(yamldoc.Problems(nil), warningsOf(s.rules)...)}
	site.Clusters, site.Dispatcher, site.Recording, site.Reload = 1, d, true, func() web.ReloadStatus { return loaded }
	server := web.NewServer(site.Config)
	server.Watch(feed.Header.Cluster, loop, func() offsets.Stats { return offsets.Stats{} })
	defer site.serve(server, log)()
	fmt.Fprintf(out, "%s\nIt plays fast up to those incidents, and then in real time, until Ctrl-C.\n\nDashboard: %s/\n\n", demo.Story, site.ExternalURL)
	return loop.Serve(cmd.Context(), feed, func(offsets.Step) error { return nil })
}
