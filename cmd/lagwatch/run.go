package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/engine"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/web"
	"lagwatch/notifiers"
	"lagwatch/offsets"
)

type runFlags struct {
	kafka       kafkaFlags
	rules       ruleFlags
	receivers   receiverFlags
	listen      string
	record      string
	externalURL *baseURL
}

func runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:     "run --brokers HOST:PORT",
		Short:   "Watch a cluster and send alerts",
		Long:    "Watch every consumer group of a cluster, and send alerts. With no receiver, they are printed.",
		Example: "  lagwatch run --brokers kafka-1:9092 --cluster prod --slack-webhook \"$SLACK_URL\"",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return flags.run(cmd) },
	}
	flags.kafka.register(cmd)
	flags.rules.register(cmd)
	flags.receivers.register(cmd)
	flags.externalURL = externalURLFlag(cmd)
	cmd.Flags().StringVar(&flags.listen, "listen", "127.0.0.1:9740", "serve the API and metrics on this `ADDR`")
	cmd.Flags().StringVar(&flags.record, "record", "", "also write a recording to this new `FILE`, gzipped if it ends in .gz")
	cmd.Flags().String("data-dir", "", "the `DIR` for state; nothing is stored there yet, so a restart announces open incidents again")
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command) error {
	config, err := f.kafka.config(cmd)
	if err != nil {
		return err
	}
	receivers, err := f.receivers.notifiers(cmd)
	if err != nil {
		return err
	}
	if !isHostPort(f.listen) {
		return wrongCallf("--listen must be HOST:PORT, such as 127.0.0.1:9740, or :9740 for every interface")
	}
	ruleSet, err := f.rules.load(cmd)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", f.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	source, err := offsets.Open(cmd.Context(), config)
	if err != nil {
		return err
	}
	defer source.Close()

	log, header, names := config.Log, source.Header(), slices.Sorted(maps.Keys(receivers))
	progress := &progress{log: log, began: time.Now()}
	if f.record != "" {
		if progress.recording, err = createRecording(f.record, header, cmd.OutOrStdout()); err != nil {
			return err
		}
		defer progress.endRecording(nil)
	}
	out := openOutboxes(receivers, log)
	defer out.close()
	loop := pipeline.New(engineConfig(header, ruleSet, cmp.Or(string(*f.externalURL), ownURL(listener.Addr()))), names, func(m notifiers.Message) {
		log.Info("notifying", "receiver", m.Receiver, "group", m.Group, "reason", m.Reason, "alerts", len(m.Alerts))
		out[m.Receiver].Send(m)
	})
	progress.engine = loop.Engine()

	handler := web.NewHandler(web.Config{Cluster: header.Cluster, Version: version(), Loop: loop, Source: source.Stats, Outboxes: out})
	defer serve(listener, handler, log)()
	log.Info("watching", "cluster", header.Cluster, "rules", len(ruleSet), "receivers", names, "listen", listener.Addr())
	if len(ruleSet) == 0 {
		log.Warn("there are no rules, so nothing will alert")
	}
	defer log.Info("stopping")
	return loop.Serve(cmd.Context(), source, progress.after)
}

// serve answers requests until stop is called. A server that fails does not stop pages.
func serve(listener net.Listener, handler http.Handler, log *slog.Logger) (stop func()) {
	server := &http.Server{
		Handler: handler, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 128 << 10, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the HTTP server has stopped", "error", err)
		}
	}()
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(ctx) // a slow client is cut off as the process ends
	}
}

// progress follows a live run step by step, for the log and the recording.
type progress struct {
	log       *slog.Logger
	engine    *engine.Engine
	recording *recordingFile // nil if there is none
	began     time.Time
	ready     bool
	checkedAt time.Time
	dropped   int64
}

func (p *progress) after(step offsets.Step) error {
	if p.recording != nil {
		if err := p.recording.write(step); err != nil {
			p.endRecording(err)
		}
	}
	if !p.ready && p.engine.Ready() {
		p.ready = true
		stats := p.engine.Stats()
		p.log.Info("ready", "groups", stats.Groups, "partitions", stats.Partitions, "took", time.Since(p.began).Round(time.Millisecond))
	}
	if step.At.Sub(p.checkedAt) >= time.Minute {
		stats := p.engine.Stats()
		if stats.Dropped > p.dropped {
			p.log.Error("the model is full, so new groups and partitions are not watched", "groups", stats.Groups, "partitions", stats.Partitions)
		}
		p.checkedAt, p.dropped = step.At, stats.Dropped
	}
	return nil
}

// endRecording only logs, because a full disk must not stop pages.
func (p *progress) endRecording(cause error) {
	if p.recording == nil {
		return
	}
	if err := cmp.Or(cause, p.recording.close()); err != nil {
		p.log.Error("the recording has stopped", "error", err)
	}
	p.recording = nil
}
