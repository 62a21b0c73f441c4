package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"lagwatch/internal/app"
	"lagwatch/internal/app/demo"
	"lagwatch/internal/app/option"
)

type demoFlags struct {
	rules app.RuleOptions
	demo  app.Demo
}

func demoCommand() *cobra.Command {
	var f demoFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See lagwatch at work, with no set-up",
		Long: "Play a recording of a real cluster, print its alerts, and serve the dashboard until Ctrl-C.\n" +
			"Give it rules or receivers to try them with no cluster.",
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	addRuleFlags(cmd, &f.rules)
	addReceiverFlags(cmd, &f.demo.Receivers)
	addServerFlags(cmd, &f.demo.Server)
	cmd.Flags().Float64Var(&f.demo.Speed, "speed", 200,
		"how many times faster than real time to play up to the incidents; 0 only prints every alert, and exits")
	return cmd
}

func (f *demoFlags) run(cmd *cobra.Command, _ []string) error {
	speed := f.demo.Speed
	if valid := speed == 0 || speed >= 1; !valid { // written this way round to refuse NaN too
		return option.Errorf("--speed must be 1 or more, or 0 to print every alert at once")
	}
	settings, err := loadSettings(cmd, f.rules)
	switch {
	case err != nil:
		return err
	case speed > 0:
		return serveDemo(cmd, f.demo, settings)
	case len(f.demo.Receivers.Webhooks)+len(f.demo.Receivers.SlackWebhooks) > 0:
		return option.Errorf("--speed 0 only prints; leave it out to send to receivers")
	default:
		return printDemo(cmd, settings)
	}
}

func serveDemo(cmd *cobra.Command, d app.Demo, settings app.Settings) error {
	out := cmd.OutOrStdout()
	d.Settings = settings
	d.Log = newLogger(cmd, slog.LevelWarn)
	d.Receivers.Terminal = alertPrinter(out)
	d.Started = func(url, signInLink string) {
		fmt.Fprintf(out, "%s\nIt plays fast up to those incidents, and then in real time, until Ctrl-C.\n\n", demo.Story)
		link := url + "/"
		if isTerminal(out) {
			link = cmp.Or(signInLink, link)
		}
		fmt.Fprintf(out, "Dashboard: %s\n\n", link)
	}
	return d.Run(cmd.Context())
}

func printDemo(cmd *cobra.Command, settings app.Settings) error {
	player, err := app.NewPlayer("demo", bytes.NewReader(demo.Recording))
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	fmt.Fprintf(out, "%s\n\n", demo.Story)
	player.Traits = app.DemoTerminal
	player.AddLoop(cmd.Context(), settings, "", alertPrinter(out))
	if err := player.Play(cmd.Context()); err != nil && !errors.Is(err, app.ErrInterrupted) {
		return err
	}
	return printText(out, showReplaySummary(player.Summary())+"\nTo watch your own cluster: lagwatch run --brokers HOST:PORT\n")
}
