package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"lagwatch/internal/config"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/replica"
	"lagwatch/internal/web"
	"lagwatch/notifiers"
)

type runFlags struct {
	clusters  clusterFlags
	rules     ruleFlags
	receivers receiverFlags
	server    serverFlags
	replica   replicaFlags
	dataDir   string
	record    string
	heartbeat secretFlags
	dryRun    bool
}

func runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:     "run (--brokers HOST:PORT | --config FILE)",
		Short:   "Watch clusters and send alerts",
		Long:    "Watch every consumer group, and send alerts. With no receiver, they are printed.",
		Example: "  lagwatch run --brokers kafka-1:9092 --cluster prod --slack-webhook \"$SLACK_URL\"",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return flags.run(cmd) },
	}
	flags.clusters.register(cmd)
	flags.rules.register(cmd)
	flags.receivers.register(cmd)
	flags.server.register(cmd)
	flags.replica.register(cmd)
	flags.heartbeat.register(cmd, "heartbeat-url", "call this `URL` each minute while lagwatch can see")
	cmd.Flags().StringVar(&flags.dataDir, "data-dir", "", "the `DIR` for state (default under the user's state folder)")
	cmd.Flags().StringVar(&flags.record, "record", "", "also write a recording to this new `FILE`, gzipped if it ends in .gz")
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "send and store nothing: print each message, and at the end who would have been paged")
	return cmd
}

// A runner is the parts of a live run.
type runner struct {
	*runFlags
	cmd        *cobra.Command
	log        *slog.Logger
	dispatcher *dispatch.Dispatcher
	web        *web.Server
	live       liveSettings
	replicas   replica.Config
	shadow     *shadow // in a dry run
}

func (f *runFlags) run(cmd *cobra.Command) error {
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)

	file, err := f.rules.read()
	if err != nil {
		return err
	}
	sources, err := f.clusters.sources(file)
	if err != nil {
		return err
	} else if f.record != "" && len(sources) > 1 {
		return wrongCallf("a recording holds one cluster; choose it with --cluster")
	}
	replicas, err := f.replication(file, sources)
	if err != nil {
		return err
	}
	if _, _, err := f.receivers.open(cmd, file, dispatch.ScratchNotes); err != nil { // before anything is created
		return err
	}
	site, err := f.server.listen(cmd.Context(), file)
	if err != nil {
		return err
	}
	defer site.Close()

	replicas.Self.URL = cmp.Or(replicas.Self.URL, site.ownURL)
	r := &runner{runFlags: f, cmd: cmd, log: f.clusters.log(), replicas: replicas}
	if f.dryRun {
		r.shadow = newShadow(cmd.OutOrStdout())
		defer r.shadow.report()
	}
	r.dispatcher, err = r.openState(cmp.Or(f.dataDir, file.DataDir), sources, site.ExternalURL)
	if err != nil {
		return err
	}
	defer func() {
		if err := r.dispatcher.Close(); err != nil {
			r.log.Error("cannot close the stored state", "error", err)
		}
	}()
	if err := r.loadFirst(file); err != nil {
		return err
	}
	beat, err := r.openHeartbeat(file)
	if err != nil {
		return err
	}
	site.Clusters = len(sources)
	site.Dispatcher = r.dispatcher
	site.Reload = r.live.reloadStatus
	site.ReplicaID = replicas.Self.ID
	site.Peers = replicas.Peers
	r.web = web.NewServer(site.Config)
	r.dispatcher.AskBeforeEnding(r.web.Silencing)
	defer site.serve(r.web, r.log)()
	r.log.Info("starting", "listen", site.Addr(), "dashboard", site.ExternalURL, "receivers", r.dispatcher.Routing().Receivers)
	defer r.log.Info("stopping")

	jobs, ctx := errgroup.WithContext(cmd.Context())
	unnamed := newCountdown(len(sources), r.dispatcher.RetireUnclaimed)
	for _, source := range sources {
		jobs.Go(func() error { return r.watch(ctx, source, unnamed) })
	}
	jobs.Go(func() error { r.watchFiles(ctx, hangUps); return nil })
	jobs.Go(func() error { beat(ctx); return nil })
	return jobs.Wait()
}

// openHeartbeat gives a job that calls the URL for as long as lagwatch can see, if there is one.
func (r *runner) openHeartbeat(file *config.File) (func(context.Context), error) {
	h := *cmp.Or(file.Heartbeat, &config.Heartbeat{})
	r.heartbeat.override(&h.URL, &h.URLFile)
	url, err := config.Secret(h.URL, h.URLFile)
	if err != nil || url == "" || r.dryRun {
		return func(context.Context) {}, err
	}
	call, err := notifiers.NewHeartbeat(url)
	if err != nil {
		return nil, fmt.Errorf("the heartbeat's URL: %w", err)
	}
	return func(ctx context.Context) {
		for wait := time.Second; ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case <-time.After(wait):
			}
			wait = time.Second
			if !r.web.Sees(ctx) {
				continue
			}
			wait = cmp.Or(time.Duration(h.Interval), time.Minute)
			if err := call(ctx); err != nil && !errors.Is(err, context.Canceled) {
				r.log.Warn("cannot call the heartbeat", "error", err)
			}
		}
	}, nil
}
