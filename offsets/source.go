package offsets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// Config says how to read a cluster. Only Brokers is required.
type Config struct {
	Brokers []string      // HOST:PORT of any brokers; the rest are found through them
	Cluster string        // its name in alerts; by default Kafka's cluster id
	Poll    time.Duration // the time between watermark polls; by default DefaultPoll
	History time.Duration // of older commits only each partition's last is given; by default an hour
	Log     *slog.Logger  // by default nothing is logged
}

// Stats counts what a [Source] has done since it was opened.
type Stats struct {
	Records  int64 // read from __consumer_offsets
	Skipped  int64 // records and batches that were unknown or broken
	Failures int64 // requests that failed, wholly or for some partition
}

// A Source reads a live cluster. It joins no group and writes nothing.
//
// One goroutine waits on [Source.Arrived] and calls [Source.Take]. Reading pauses
// while that goroutine is behind, so no event is lost.
type Source struct {
	config    Config
	started   time.Time
	clock     clock
	queue     *queue
	watchlist *watchlist
	shards    atomic.Pointer[[]*shard]

	stateMu sync.Mutex // taken after a shard's
	notLive int
	ready   bool

	records, skipped, failures atomic.Int64
	skipLog                    rate.Sometimes

	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Open connects to a cluster and starts to read it. It fails if no broker answers;
// later faults are retried for ever. ctx covers the connecting only.
func Open(ctx context.Context, config Config) (*Source, error) {
	if len(config.Brokers) == 0 || config.Poll < 0 || config.History < 0 {
		return nil, errors.New("offsets: Config needs a broker, and no negative duration")
	}
	config.Poll = cmp.Or(config.Poll, DefaultPoll)
	config.History = cmp.Or(config.History, time.Hour)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))

	first, err := bootstrap(ctx, config.Brokers)
	if err != nil {
		return nil, err
	}
	config.Cluster = cmp.Or(config.Cluster, first.clusterID, "kafka")
	s := &Source{
		config: config, started: time.Now(), queue: newQueue(), watchlist: newWatchlist(),
		skipLog: rate.Sometimes{First: 10, Interval: time.Minute},
	}
	s.shards.Store(new([]*shard))

	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.workers.Go(func() { newSupervisor(s).run(ctx, first) })
	s.workers.Go(func() {
		for sleep(ctx, time.Second) {
			s.checkSight()
		}
	})
	return s, nil
}

// bootstrap asks all the given brokers at once, so that a dead one costs no time.
func bootstrap(ctx context.Context, addrs []string) (*layout, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		index  int
		layout *layout
		err    error
	}
	answers := make(chan answer, len(addrs))
	for i, addr := range addrs {
		go func() {
			b := newBroker(addr)
			defer b.close()
			l, err := fetchLayout(ctx, b, &layout{})
			answers <- answer{i, l, err}
		}()
	}
	reasons := make([]string, len(addrs))
	for range addrs {
		a := <-answers
		if a.err == nil || errors.Is(a.err, errDenied) {
			return a.layout, a.err
		}
		reasons[a.index] = fmt.Sprintf("cannot reach Kafka at %s: %s", addrs[a.index], explain(a.err))
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return nil, errors.New(strings.Join(reasons, "\n"))
}

// Header describes the steps that the source gives.
func (s *Source) Header() Header { return Header{Cluster: s.config.Cluster, Poll: s.config.Poll} }

// Arrived is ready when there are events to take.
func (s *Source) Arrived() <-chan struct{} { return s.queue.arrived }

// Take returns what has arrived since the last call, or else a tick. Each step is
// later than the one before, and its Events are valid until the next call.
func (s *Source) Take() Step {
	events := s.queue.take()
	if len(events) == 0 {
		events = []Event{{Kind: KindTick}}
	}
	return Step{At: s.clock.now(), Events: events}
}

// Stats may be called from any goroutine.
func (s *Source) Stats() Stats {
	return Stats{Records: s.records.Load(), Skipped: s.skipped.Load(), Failures: s.failures.Load()}
}

// Close stops reading and waits for that to end.
func (s *Source) Close() {
	s.stop()
	s.queue.close()
	s.workers.Wait()
}

// failed counts a failed request. The usual cause is that a leader has moved.
func (s *Source) failed(ctx context.Context) {
	if ctx.Err() == nil {
		s.failures.Add(1)
		s.watchlist.askForLayout()
	}
}
