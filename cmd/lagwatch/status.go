package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/engine"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/web"
	"lagwatch/offsets"
)

type statusFlags struct {
	kafka   kafkaFlags
	rules   ruleFlags
	server  string
	timeout time.Duration
	output  *choice
}

func statusCommand() *cobra.Command {
	var flags statusFlags
	cmd := &cobra.Command{
		Use:   "status (--brokers HOST:PORT | --server URL) [GROUP]",
		Short: "Show the groups, or one group's partitions, worst first",
		Long: "Show the groups, or one group's partitions, worst first.\n\n" +
			"With --brokers it looks at the cluster for two polls, so lag is exact but ages are only lower bounds.\n" +
			"With --server it asks a running lagwatch, which has the history for ages, causes and alerts.",
		Example: "  lagwatch status --brokers kafka-1:9092\n  lagwatch status --server http://127.0.0.1:9740 order-processor",
		Args:    cobra.MaximumNArgs(1),
		RunE:    flags.run,
	}
	flags.kafka.register(cmd)
	flags.rules.register(cmd)
	flags.output = outputFlag(cmd)
	cmd.Flags().StringVar(&flags.server, "server", "", "the `URL` of a running lagwatch")
	cmd.Flags().DurationVar(&flags.timeout, "timeout", 2*time.Minute, "give up after this long")
	return cmd
}

func (f *statusFlags) run(cmd *cobra.Command, args []string) error {
	useServer, useBrokers := f.server != "", len(f.kafka.brokers) > 0
	if useServer && useBrokers { // a flag beats the environment
		useServer, useBrokers = cmd.Flags().Changed("server"), cmd.Flags().Changed("brokers")
	}
	if useServer == useBrokers {
		return wrongCallf("give either --brokers HOST:PORT, or --server URL of a running lagwatch")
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
	config, err := f.kafka.config(cmd)
	if err != nil {
		return nil, err
	}
	ruleSet, err := f.rules.load(cmd)
	if err != nil {
		return nil, err
	}
	source, err := offsets.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	defer source.Close()

	loop := pipeline.New(engineConfig(source.Header(), ruleSet, ""), nil, nil)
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
		return nil, errors.New("no partition of __consumer_offsets can be read; the log above says why")
	case len(args) == 0:
		return new(web.Groups(e)), nil
	}
	body, found := web.Group(e, args[0])
	if !found {
		return nil, errors.New(web.NoSuchGroup(source.Header().Cluster, args[0]))
	}
	return &body, nil
}

// hasLoaded does not wait for shards that cannot be read, so that the rest can be shown.
func hasLoaded(e *engine.Engine) bool {
	shards := e.Stats().Shards
	return e.Ready() || (shards[offsets.Blind] > 0 && shards[offsets.Loading] == 0)
}

const maxServerAnswer = 512 << 20

// askServer gives the same bodies as askBrokers.
func (f *statusFlags) askServer(ctx context.Context, _ *cobra.Command, args []string) (any, error) {
	if !strings.Contains(f.server, "://") {
		f.server = "http://" + f.server
	}
	base, err := url.Parse(f.server)
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" {
		return nil, wrongCallf("--server must be a URL such as http://127.0.0.1:9740")
	}
	var body any = &web.GroupsBody{}
	target := strings.TrimSuffix(f.server, "/") + "/api/v1/groups"
	if len(args) > 0 { // dots too, or a group named ".." would be a path
		body, target = &web.GroupBody{}, target+"/"+strings.ReplaceAll(url.PathEscape(args[0]), ".", "%2E")
	}
	if f.kafka.cluster != "" {
		target += "?cluster=" + url.QueryEscape(f.kafka.cluster)
	}

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, fmt.Errorf(`cannot reach lagwatch at %s: %w; check that "lagwatch run" is up, and its --listen`, base.Host, errors.Unwrap(err))
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxServerAnswer))
	var envelope struct {
		web.ErrorBody
		At time.Time `json:"at"`
	}
	switch err = errors.Join(err, json.Unmarshal(data, &envelope), json.Unmarshal(data, body)); {
	case envelope.Error != "":
		return nil, errors.New(envelope.Error)
	case err != nil || envelope.At.IsZero():
		return nil, fmt.Errorf("%s answered %s, but not as lagwatch does; check --server", base.Host, resp.Status)
	}
	return body, nil
}
