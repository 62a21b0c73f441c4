package app

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"lagwatch/internal/api/query"
	"lagwatch/internal/app/option"
	"lagwatch/internal/app/recorder"
	"lagwatch/internal/config"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/replica"
	"lagwatch/notifiers"
	"lagwatch/offsets"
)

// Options describe a live run.
type Options struct {
	Clusters     ClusterOptions
	Rules        RuleOptions
	Receivers    ReceiverOptions
	Server       ServerOptions
	Replica      ReplicaOptions
	Teacher      Teacher
	HeartbeatURL option.Secret
	DataDir      string
	History      config.History
	Record       string // a file to write a recording to; "-" means Stdout
	RecordBudget string // such as 5GB, for all the files of the recording; by default recorder.DefaultBudget

	// DryRun, if it is set, gets every message in place of its receiver. A dry run stores nothing, calls no heartbeat
	// and joins no replicas.
	DryRun notifiers.Notifier

	// SignIn is given a link that opens the dashboard with the token, if lagwatch has made that itself. It may be nil.
	SignIn func(link string)

	Reload <-chan os.Signal // each signal makes the process read its files again; may be nil
	Stdout io.Writer
	Log    *slog.Logger
}

// A Process watches clusters and sends alerts.
type Process struct {
	options Options
	log     *slog.Logger

	// newProcess sets these.
	config     *config.File // as it was first read; the reloader has the newest
	sources    []offsets.Config
	replicas   replica.Config // what the replicas of all clusters share; its Group is empty if there are none
	server     *httpServer
	recordings recorder.Parts

	// Run sets these.
	dispatcher *dispatch.Dispatcher
	clusters   *query.Set
	reloader   *reloader
	unnamed    atomic.Int32 // how many clusters have yet to give their id
}

// Run runs a process until ctx ends or something fails. It starts another if the machine's clock has been set back, since
// all that a process holds in memory is dated by the wrong one.
func Run(ctx context.Context, options Options) error {
	for {
		process, err := newProcess(ctx, options)
		if err == nil {
			err = process.Run(ctx)
		}
		if !errors.Is(err, errClockSetBack) {
			return err
		}
		options.Log.Warn("starting again, since the machine's clock has been set back")
	}
}

// newProcess checks the options and the config, and starts to listen. It creates no file and dials nothing.
// The caller must then call Run, which closes the listener.
func newProcess(ctx context.Context, options Options) (*Process, error) {
	file, err := ReadConfig(options.Rules.ConfigFile)
	if err != nil {
		return nil, err
	}
	sources, err := options.Clusters.sources(file, options.Log)
	if err != nil {
		return nil, err
	}
	if options.Record != "" && len(sources) > 1 {
		return nil, option.Errorf("a recording holds one cluster; choose it with --cluster")
	}
	recordings, err := recorder.NewParts(options.Record, options.RecordBudget)
	if err != nil {
		return nil, err
	}
	replicas, err := options.replicaConfig(file, sources)
	if err != nil {
		return nil, err
	}
	if _, err := options.Receivers.open(file, dispatch.ScratchNotes); err != nil {
		return nil, err
	}
	server, err := options.Server.listen(ctx, file)
	if err != nil {
		return nil, err
	}

	replicas.Self.URL = options.Replica.ownURL(file, server.ownURL)
	if replicas.Peers != nil {
		replicas.Self = replicas.Peers.Introduce(replicas.Self)
	}
	server.config.ReplicaID = replicas.Self.ID
	server.config.OtherURLs = append(server.config.OtherURLs, replicas.Self.URL)
	return &Process{
		options: options, log: options.Log,
		config: file, sources: sources, replicas: replicas, server: server, recordings: recordings,
	}, nil
}

// URL returns the address at which people reach the dashboard and the API.
func (p *Process) URL() string { return p.server.config.ExternalURL }

// Run opens the stored state, loads the rules, and works until ctx ends or something fails that cannot be retried.
// Before it returns, it delivers the messages that it can, and stores the rest.
func (p *Process) Run(ctx context.Context) (err error) {
	defer p.server.close()
	var damage string
	p.dispatcher, damage, err = p.openState(ctx)
	if err != nil {
		return err
	}
	defer p.closeState()
	p.dispatcher.ExpectClusters(len(p.sources))

	p.clusters = query.NewSet(query.Config{
		Expected:    len(p.sources),
		Dispatcher:  p.dispatcher,
		Peers:       p.replicas.Peers,
		StateDamage: damage,
	})
	p.reloader = newReloader(p.options, p.clusters, p.URL())
	if dir := p.dataDir(); dir != "" && p.options.DryRun == nil {
		p.reloader.teams.KeepIn = filepath.Join(dir, "teams")
	}
	if err := p.reloader.loadFirst(p.config); err != nil {
		return err
	}
	heartbeat, err := p.newHeartbeat()
	if err != nil {
		return err
	}

	stopServing := p.server.serve(p.clusters, p.log)
	defer stopServing()
	p.log.Info("starting", "listen", p.server.listener.Addr(), "dashboard", p.URL(), "receivers", p.dispatcher.Routing().Receivers)
	defer p.log.Info("stopping")
	if p.options.SignIn != nil && p.server.signInLink != "" {
		p.options.SignIn(p.server.signInLink)
	}

	if err := p.learn(ctx); err != nil {
		return ignoreIfStopping(ctx, err)
	}

	jobs, ctx := errgroup.WithContext(ctx)
	start := func(job func(context.Context)) {
		jobs.Go(func() error {
			job(ctx)
			return nil
		})
	}
	p.unnamed.Store(int32(len(p.sources)))
	for _, source := range p.sources {
		jobs.Go(func() error { return p.watch(ctx, source) })
	}
	start(p.reloader.watchFiles)
	start(p.clusters.EndCaughtUpSilences)
	start(p.reloader.slack.Run)
	if heartbeat != nil {
		start(heartbeat.run)
	}
	return jobs.Wait()
}

// learn comes after the server has started, so that a probe does not end a process that is only reading a long recording.
func (p *Process) learn(ctx context.Context) (err error) {
	teacher := p.options.Teacher
	if dir := p.dataDir(); dir != "" && p.options.DryRun == nil {
		teacher.keepIn = filepath.Join(dir, "lessons")
	}
	p.reloader.lessons, err = teacher.learnAll(ctx, p.reloader.settings, namesOf(p.sources), time.Now())
	return err
}

func namesOf(sources []offsets.Config) (names []string) {
	for _, source := range sources {
		names = append(names, source.Cluster)
	}
	return names
}
