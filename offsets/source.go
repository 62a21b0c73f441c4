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

	"lagwatch/internal/kafka"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
)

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
	cluster   atomic.Pointer[string]
	shards    atomic.Pointer[[]*shard]
	groups    atomic.Pointer[groupTable] // nil until the method is chosen
	questions atomic.Pointer[[]Question]
	answered  *lru.Cache[Question, struct{}]

	stateMu sync.Mutex // taken after a shard's
	notLive int
	ready   bool

	records, skipped, failures atomic.Int64
	skipLog                    rate.Sometimes

	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Open connects to a cluster and starts to read it. Unless the config is Patient, it fails if
// no broker answers. Later faults are retried for ever. ctx covers the connecting only.
func Open(ctx context.Context, config Config) (*Source, error) {
	if len(config.Brokers) == 0 || config.Poll < 0 || config.History < 0 {
		return nil, errors.New("offsets: Config needs a broker, and no negative duration")
	}
	if config.Lease != nil {
		config.Method = FromTopic
	}
	config.Poll = cmp.Or(config.Poll, DefaultPoll)
	config.History = cmp.Or(config.History, time.Hour)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))

	first, method, err := bootstrap(ctx, &config)
	if ctx.Err() != nil || (err != nil && !config.Patient) {
		return nil, cmp.Or(ctx.Err(), err)
	}
	s := &Source{
		config: config, started: time.Now(), queue: newQueue(), watchlist: newWatchlist(),
		skipLog: rate.Sometimes{First: 10, Interval: time.Minute},
	}
	s.answered, _ = lru.New[Question, struct{}](answeredRemembered) // fails only for a size below 1
	s.shards.Store(new([]*shard))
	s.questions.Store(new([]Question))
	s.name(first)
	if config.Lease != nil {
		s.addShards([]int32{NoShard}, true)
	}

	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.workers.Go(func() {
		supervisor := newSupervisor(s)
		if err != nil {
			first, method = supervisor.connect(ctx, err)
			if ctx.Err() != nil {
				return
			}
			s.name(first)
			if method == ByPolling && first.brokers[0] == "" {
				s.queue.push(Event{Kind: KindSource, State: Live})
			}
		}
		supervisor.run(ctx, first, method)
	})
	s.workers.Go(func() {
		for kafka.Sleep(ctx, time.Second) {
			s.checkSight()
		}
	})
	return s, nil
}

func (s *Source) name(l *layout) {
	name := s.config.Cluster
	if l != nil {
		name = cmp.Or(name, l.clusterID, "kafka")
	}
	s.cluster.Store(&name)
}

// bootstrap asks all the given brokers at once, so that a dead one costs no time.
func bootstrap(ctx context.Context, config *Config) (*layout, Method, error) {
	asking, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		index  int
		layout *layout
		reason string
	}
	answers := make(chan answer, len(config.Brokers))
	for i, addr := range config.Brokers {
		go func() {
			b, a := newBroker(config, -1, addr), answer{index: i}
			defer b.Close()
			var err error
			a.layout, err = fetchLayout(asking, b, &layout{})
			if err != nil {
				a.reason = fmt.Sprintf("cannot reach Kafka at %s: %s", addr, b.Explain(err))
			}
			answers <- a
		}()
	}
	reasons := make([]string, len(config.Brokers))
	for range reasons {
		a := <-answers
		if a.layout != nil {
			method, err := chooseMethod(ctx, config, a.layout)
			return a.layout, method, err
		}
		reasons[a.index] = a.reason
	}
	return nil, Auto, errors.New(strings.Join(reasons, "\n"))
}

// Header describes the steps that the source gives. Its Cluster is empty while a patient
// source that was given no name has yet to reach a broker.
func (s *Source) Header() Header { return Header{Cluster: *s.cluster.Load(), Poll: s.config.Poll} }

// untilBeat keeps all pollers in time, so that a topic's partitions are sampled together.
func (s *Source) untilBeat() time.Duration {
	return s.config.Poll - time.Since(s.started)%s.config.Poll
}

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
