package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/internal/api/query"
	"lagwatch/internal/api/web"
	"lagwatch/internal/app"
	"lagwatch/internal/app/client"
	"lagwatch/internal/app/option"
	"lagwatch/internal/text/human"
)

const watchEvery = 2 * time.Second

type statusFlags struct {
	clusters app.ClusterOptions
	rules    app.RuleOptions
	client   client.Client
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
		Use:   "status (--brokers HOST:PORT | --command-config FILE | --config FILE | --server URL) [GROUP]",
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

func (f *statusFlags) run(cmd *cobra.Command, args []string) error {
	useServer := f.client.Server != ""
	useBrokers := len(f.clusters.Brokers) > 0 || f.clusters.PropertiesFile != "" || f.rules.ConfigFile != ""
	if useServer && useBrokers { // one of them may come from the environment, and then the flag wins
		useServer = cmd.Flags().Changed("server")
		useBrokers = cmd.Flags().Changed("brokers") || cmd.Flags().Changed("command-config") || cmd.Flags().Changed("config")
	}
	if useServer == useBrokers {
		return option.Errorf("give either --brokers HOST:PORT, --command-config FILE or --config FILE, or else --server URL of a running lagwatch")
	}
	if f.timeout <= 0 {
		return option.Errorf("--timeout must be more than 0")
	}

	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	err := f.show(ctx, cmd, args, useBrokers)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil && !f.watch:
		return errors.New("interrupted")
	default:
		return cmp.Or(ctx.Err(), err) // Ctrl-C is how a watch ends, and is no failure
	}
}

func (f *statusFlags) show(ctx context.Context, cmd *cobra.Command, args []string, useBrokers bool) (err error) {
	params := url.Values{"team": {f.team}, "unowned": {strconv.FormatBool(f.unowned)}, "group": args}
	var clusters *query.Set
	if useBrokers {
		clusters, err = f.inspect(ctx, cmd)
	} else {
		params.Set("cluster", f.clusters.Name)
	}
	switch {
	case err != nil:
		return err
	case len(args) > 0:
		return showStatus(ctx, f, cmd.OutOrStdout(), asker(f.client, clusters, query.GetGroup, params), printGroup)
	case f.output.isJSON() && !useBrokers: // decoding every signal would take longer than all the rest
		ask := func(ctx context.Context) (any, error) {
			return client.AskForJSON(ctx, f.client, query.ListGroups, params)
		}
		return showStatus(ctx, f, cmd.OutOrStdout(), ask, printJSON)
	default:
		params.Set("brief", strconv.FormatBool(!f.output.isJSON()))
		return showStatus(ctx, f, cmd.OutOrStdout(), asker(f.client, clusters, query.ListGroups, params), printGroupList)
	}
}

// inspect returns once the clusters have loaded. They are followed until ctx ends.
func (f *statusFlags) inspect(ctx context.Context, cmd *cobra.Command) (*query.Set, error) {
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
	return inspection.Clusters()
}

// asker asks some clusters that this process has loaded, or the server if those are nil.
func asker[P query.Params, A any](server client.Client, clusters *query.Set, q *query.Question[P, A], params url.Values) func(context.Context) (A, error) {
	if clusters == nil {
		return func(ctx context.Context) (A, error) { return client.Ask(ctx, server, q, params) }
	}
	return func(ctx context.Context) (A, error) { return q.AskWith(ctx, clusters, params) }
}

// showStatus shows the answer once, or with --watch until ctx ends. A watch that has begun outlasts a query that
// fails, and shows the error in the answer's place.
func showStatus[A any](
	ctx context.Context, f *statusFlags, out io.Writer, ask func(context.Context) (A, error), printAnswer func(io.Writer, A) error,
) error {
	for first := true; ; first = false {
		asking, cancel := context.WithTimeout(ctx, f.timeout)
		answer, err := ask(asking)
		cancel()
		switch {
		case err == nil:
			err = draw(f, out, answer, printAnswer)
		case !first && ctx.Err() == nil:
			err = draw(f, out, web.ErrorBody{Error: err.Error()}, printFailure)
		}
		if err != nil || !f.watch {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(watchEvery):
		}
	}
}

func draw[A any](f *statusFlags, out io.Writer, answer A, printAnswer func(io.Writer, A) error) error {
	switch {
	case f.output.isJSON():
		return printJSON(out, answer)
	case f.watch && isTerminal(out):
		next := newScreen(out)
		fmt.Fprintf(next, "%s; Ctrl-C ends it\n\n", time.Now().Format(time.TimeOnly))
		_ = printAnswer(next, answer) // writing to a buffer cannot fail
		return next.show()
	default:
		return printAnswer(out, answer)
	}
}

func printGroupList(out io.Writer, list query.Groups) error {
	for _, why := range list.Missing {
		fmt.Fprintln(out, "Some groups are missing:", human.Printable(why))
	}
	return printGroups(out, list.Groups)
}

func printFailure(out io.Writer, failure web.ErrorBody) error {
	return printText(out, human.Printable(failure.Error)+"\n")
}
