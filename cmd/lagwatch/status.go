package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/engine"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/web"
	"lagwatch/offsets"
)

type statusFlags struct {
	clusters clusterFlags
	rules    ruleFlags
	client   client
	unowned  bool
	timeout  time.Duration
	output   *choice
}

func statusCommand() *cobra.Command {
	var flags statusFlags
	cmd := &cobra.Command{
		Use:   "status (--brokers HOST:PORT | --config FILE | --server URL) [GROUP]",
		Short: "Show the groups, or one group's partitions, worst first",
		Long: "Show the groups, or one group's partitions, worst first.\n\n" +
			"With --brokers it looks at the cluster for two polls, so lag is exact but ages are only lower bounds.\n" +
			"With --server it asks a running lagwatch, which has the history for ages, causes and alerts.",
		Example: "  lagwatch status --brokers kafka-1:9092\n  lagwatch status --server http://127.0.0.1:9740 order-processor",
		Args:    cobra.MaximumNArgs(1),
		RunE:    flags.run,
	}
	flags.clusters.register(cmd)
	flags.rules.register(cmd)
	flags.output = outputFlag(cmd)
	flags.client.register(cmd, "")
	cmd.Flags().BoolVar(&flags.unowned, "unowned", false, "list only the groups that no route picks out by name or label")
	cmd.Flags().DurationVar(&flags.timeout, "timeout", 2*time.Minute, "give up after this long")
	return cmd
}

func (f *statusFlags) run(cmd *cobra.Command, args []string) error {
	useServer, useBrokers := f.client.server != "", len(f.clusters.given.Brokers) > 0 || f.rules.path != ""
	if useServer && useBrokers { // a flag beats the environment
		useServer, useBrokers = cmd.Flags().Changed("server"), cmd.Flags().Changed("brokers") || cmd.Flags().Changed("config")
	}
	if useServer == useBrokers {
		return wrongCallf("give either --brokers HOST:PORT or --config FILE, or else --server URL of a running lagwatch")
	}
	if f.timeout <= 0 {
		return wrongCallf("--timeout must be more than 0")
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), f.timeout)
	defer cancel()

	ask := f.askBrokers
	if useServer {
		ask = f.askServer
	}
	body, err := ask(ctx, cmd, args)
	if cmd.Context().Err() != nil {
		return errors.New("interrupted")
	} else if err != nil {
		return err
	}
	if f.output.value == "json" {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(body)
	}
	if group, isGroup := body.(*web.GroupBody); isGroup {
		return printGroup(cmd.OutOrStdout(), group.Group)
	}
	return printGroups(cmd.OutOrStdout(), body.(*web.GroupsBody).Groups)
}

var errSeenEnough = errors.New("seen enough")

// askBrokers gives a *web.GroupBody if args names a group, and otherwise a *web.GroupsBody.
func (f *statusFlags) askBrokers(ctx context.Context, cmd *cobra.Command, args []string) (any, error) {
	s, err := f.rules.load(cmd)
	if err != nil {
		return nil, err
	}
	sources, err := f.clusters.sources(s.File)
	if err != nil {
		return nil, err
	}
	engines, errs := make([]*engine.Engine, len(sources)), make([]error, len(sources))
	var looks sync.WaitGroup
	for i := range sources {
		looks.Go(func() { engines[i], errs[i] = f.look(ctx, s, &sources[i]) })
	}
	if looks.Wait(); !slices.Contains(errs, nil) {
		return nil, errors.Join(errs...)
	}

	var lists []web.GroupsBody
	var found []web.GroupBody
	var seen, having []string
	for i, e := range engines {
		if errs[i] != nil {
			sources[i].Log.Error("left out", "error", errs[i])
			continue
		}
		lists, seen = append(lists, web.Groups(e)), append(seen, sources[i].Cluster)
		if body, has := web.Group(e, strings.Join(args, "")); has {
			found, having = append(found, body), append(having, sources[i].Cluster)
		}
	}
	switch {
	case len(args) == 0 && f.unowned:
		return new(web.Merge(lists).Unowned(s.Routing())), nil
	case len(args) == 0:
		return new(web.Merge(lists)), nil
	case len(found) == 0:
		return nil, errors.New(web.NoSuchGroup(strings.Join(seen, ", "), args[0]))
	case len(found) > 1:
		return nil, errors.New(web.AmbiguousGroup(strings.Join(having, ", "), args[0]))
	}
	return &found[0], nil
}

// look watches a cluster for two polls, and fills in its name.
func (f *statusFlags) look(ctx context.Context, s settings, config *offsets.Config) (*engine.Engine, error) {
	source, err := offsets.Open(ctx, *config)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	config.Cluster = source.Header().Cluster
	loop := pipeline.New(pipeline.Config{Engine: s.engineConfig(source.Header())})
	e := loop.Engine()
	var loadedAt time.Time
	err = loop.Serve(ctx, source, func(step offsets.Step) error {
		if loadedAt.IsZero() && hasLoaded(e) {
			loadedAt = step.At
		}
		// A rate takes two polls, and the second needs a moment to be answered.
		if !loadedAt.IsZero() && (step.At.Sub(loadedAt) > 2*config.Poll+250*time.Millisecond || e.Stats().Groups == 0) {
			return errSeenEnough
		}
		return nil
	})
	switch shards := e.Stats().Shards; {
	case !errors.Is(err, errSeenEnough):
		return nil, fmt.Errorf("__consumer_offsets had not loaded after %s; raise --timeout, or ask a running lagwatch with --server", f.timeout)
	case !e.Ready() && shards[offsets.Live] == 0:
		return nil, errors.New("no commits can be read; the log above says why")
	}
	return e, nil
}

// hasLoaded does not wait for shards that cannot be read, so that the rest can be shown.
func hasLoaded(e *engine.Engine) bool {
	shards := e.Stats().Shards
	return e.Ready() || (shards[offsets.Blind] > 0 && shards[offsets.Loading] == 0)
}

// askServer gives the same bodies as askBrokers.
func (f *statusFlags) askServer(ctx context.Context, _ *cobra.Command, args []string) (any, error) {
	var body any = &web.GroupsBody{}
	route, query := "groups", inCluster(f.clusters.given.Name)
	if len(args) > 0 {
		body, route = &web.GroupBody{}, "groups/"+pathName(args[0])
	} else if f.unowned {
		query.Set("unowned", "true")
	}
	return body, f.client.call(ctx, http.MethodGet, route, query, nil, body)
}
