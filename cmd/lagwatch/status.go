package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/internal/api/query"
	"lagwatch/internal/api/web"
	"lagwatch/internal/app"
	"lagwatch/internal/text/human"
)

const watchEvery = 2 * time.Second

type statusFlags struct {
	clusters app.ClusterOptions
	rules    app.RuleOptions
	client   app.Client
	unowned  bool
	team     string
	watch    bool
	timeout  time.Duration
	output   outputFormat
	logLevel logLevel
}

func statusCommand() *cobra.Command {
	var f statusFlags
	cmd := &cobra.Command{
		Use:   "status (--brokers HOST:PORT | --config FILE | --server URL) [GROUP]",
		Short: "Show the groups, or one group's partitions, worst first",
		Long: "Show the groups, or one group's partitions, worst first.\n\n" +
			"With --brokers it looks at the cluster for two polls, so lag is exact but ages are only lower bounds.\n" +
			"With --server it asks a running lagwatch, which has the history for ages, causes and alerts.",
		Example: "  lagwatch status --brokers kafka-1:9092 --watch\n" +
			"  lagwatch status --server http://127.0.0.1:9740 order-processor",
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	addClusterFlags(cmd, &f.clusters)
	addRuleFlags(cmd, &f.rules)
	f.output = outputFlag(cmd)
	f.logLevel = logLevelFlag(cmd)
	cmd.Flags().StringVar(&f.client.Server, "server", "", "the `URL` of a running lagwatch")
	cmd.Flags().BoolVar(&f.unowned, "unowned", false, "list only the groups that no team owns, and no route picks out by name or label")
	cmd.Flags().StringVar(&f.team, "team", "", paramUsage["team"])
	cmd.Flags().BoolVar(&f.watch, "watch", false, "show it again every two seconds, until Ctrl-C")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 2*time.Minute, "give up after this long")
	return cmd
}

// A statusQuery returns a cluster.Group if a group was named, and otherwise a cluster.Groups.
type statusQuery func(context.Context) (any, error)

func (f *statusFlags) run(cmd *cobra.Command, args []string) error {
	useServer := f.client.Server != ""
	useBrokers := len(f.clusters.Brokers) > 0 || f.rules.ConfigFile != ""
	if useServer && useBrokers { // one of them may come from the environment, and then the flag wins
		useServer = cmd.Flags().Changed("server")
		useBrokers = cmd.Flags().Changed("brokers") || cmd.Flags().Changed("config")
	}
	if useServer == useBrokers {
		return app.UsageErrorf("give either --brokers HOST:PORT or --config FILE, or else --server URL of a running lagwatch")
	}
	if f.timeout <= 0 {
		return app.UsageErrorf("--timeout must be more than 0")
	}

	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	var err error
	ask := f.serverQuery(args)
	if useBrokers {
		ask, err = f.brokerQuery(ctx, cmd, args)
	}
	if err == nil {
		err = f.showStatus(ctx, cmd.OutOrStdout(), ask)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil && !f.watch:
		return errors.New("interrupted")
	default:
		return cmp.Or(ctx.Err(), err) // Ctrl-C is how a watch ends, and is no failure
	}
}

func (f *statusFlags) serverQuery(args []string) statusQuery {
	return func(ctx context.Context) (any, error) {
		if len(args) > 0 {
			return f.client.Group(ctx, f.clusters.Name, args[0])
		}
		groups, err := f.client.Groups(ctx, f.clusters.Name, f.unowned)
		return groups.OwnedBy(teamOwner(f.team)), err
	}
}

// brokerQuery returns once the clusters have loaded. They are followed until ctx ends.
func (f *statusFlags) brokerQuery(ctx context.Context, cmd *cobra.Command, args []string) (statusQuery, error) {
	settings, err := loadSettings(cmd, f.rules)
	if err != nil {
		return nil, err
	}
	options := app.InspectOptions{Settings: settings, Clusters: f.clusters, Timeout: f.timeout, Log: f.logLevel.logger(cmd)}
	inspection, err := app.Inspect(ctx, options)
	if err != nil {
		return nil, err
	}
	if isTerminal(cmd.ErrOrStderr()) {
		newProgressLine(cmd.ErrOrStderr(), "loading", inspection.Progress).showUntil(inspection.Loaded())
	}
	clusters, err := inspection.Clusters()
	if err != nil {
		return nil, err
	}

	return func(ctx context.Context) (any, error) {
		if len(args) > 0 {
			return clusters.Group(ctx, query.Query{}, args[0])
		}
		groups, err := clusters.Groups(ctx, query.Query{})
		if f.unowned {
			groups = groups.Unowned(settings.Routing())
		}
		return groups.OwnedBy(teamOwner(f.team)), err
	}, nil
}

// showStatus shows the answer once, or with --watch until ctx ends. A watch that has begun outlasts a query that
// fails, and shows the error in the answer's place.
func (f *statusFlags) showStatus(ctx context.Context, out io.Writer, query statusQuery) error {
	for first := true; ; first = false {
		asking, cancel := context.WithTimeout(ctx, f.timeout)
		answer, err := query(asking)
		cancel()
		if err != nil {
			if first || ctx.Err() != nil {
				return err
			}
			answer = web.ErrorBody{Error: err.Error()}
		}
		if err := f.draw(out, answer); err != nil || !f.watch {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(watchEvery):
		}
	}
}

func (f *statusFlags) draw(out io.Writer, answer any) error {
	switch {
	case f.output.isJSON():
		return printJSON(out, answer)
	case f.watch && isTerminal(out):
		next := newScreen(out)
		fmt.Fprintf(next, "%s; Ctrl-C ends it\n\n", time.Now().Format(time.TimeOnly))
		_ = printStatus(next, answer) // writing to a buffer cannot fail
		return next.show()
	default:
		return printStatus(out, answer)
	}
}

func printStatus(out io.Writer, answer any) error {
	switch answer := answer.(type) {
	case query.Group:
		return printGroup(out, answer.Group)
	case query.Groups:
		for _, why := range answer.Missing {
			fmt.Fprintln(out, "Some groups are missing:", human.Printable(why))
		}
		return printGroups(out, answer.Groups)
	default:
		return printText(out, human.Printable(answer.(web.ErrorBody).Error)+"\n")
	}
}
