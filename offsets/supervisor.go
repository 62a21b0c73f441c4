package offsets

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"lagwatch/internal/kafka"
)

const (
	// A leader that is cut off raises no error, so the layout is fetched on a timer too.
	layoutEvery   = 10 * time.Second
	layoutSpacing = time.Second // at least, however often it is asked for
)

// A supervisor keeps the layout fresh, and a crew on every broker in it.
type supervisor struct {
	*Source
	method Method // Auto until it is chosen
	crews  map[int32]*crew
	turn   int
	warn   rate.Sometimes

	unlisted map[string]int // how many layouts in a row have lacked each watched topic
}

// A crew is the goroutines that work on one broker.
type crew struct {
	broker *kafka.Broker
	stop   context.CancelFunc
}

func newSupervisor(s *Source) *supervisor {
	return &supervisor{Source: s, crews: map[int32]*crew{}, warn: rate.Sometimes{Interval: time.Minute}}
}

// connect is for a source whose first try failed. Until it succeeds, shard 0 stands for them all.
func (s *supervisor) connect(ctx context.Context, err error) (first *layout, method Method) {
	for told := ""; err != nil && ctx.Err() == nil; {
		for _, sh := range *s.shards.Load() { // a replica's
			s.confirm(sh, err)
		}
		if err.Error() != told && s.config.Lease == nil {
			s.queue.push(Event{Kind: KindSource, State: Blind, Reason: err.Error()})
		}
		told = err.Error()
		s.warn.Do(func() { s.config.Log.Error("cannot read the cluster, and will keep trying", "reason", err) })
		s.failures.Add(1)
		kafka.Sleep(ctx, layoutSpacing)
		first, method, err = bootstrap(ctx, &s.config)
	}
	return first, method
}

func (s *supervisor) run(ctx context.Context, first *layout, method Method) {
	s.adopt(method, first)
	s.install(ctx, first)
	if len(*s.shards.Load()) == 0 && s.config.Lease == nil {
		s.config.Log.Info("waiting for " + offsetsTopic + ", which Kafka creates when the first consumer group starts")
		s.stateMu.Lock()
		s.announceReady()
		s.stateMu.Unlock()
	}
	for kafka.Sleep(ctx, layoutSpacing) {
		if s.method == ByPolling || s.watchlist.layout.Load().topics[offsetsTopic] != nil {
			select {
			case <-s.watchlist.stale:
			case <-time.After(layoutEvery - layoutSpacing):
			case <-ctx.Done():
				return
			}
		}
		s.refresh(ctx)
	}
}

func (s *supervisor) adopt(method Method, l *layout) {
	s.method = method
	if method != Auto {
		groups := newGroupTable(s.Source, method == FromTopic)
		groups.denied = s.config.Method == Auto && (l.denied || l.topics[offsetsTopic] != nil)
		s.groups.Store(groups)
	}
	if method == ByPolling {
		s.config.Log.Warn("polling groups in place of reading " + offsetsTopic + ". Commits arrive up to a poll late, and with no past, so habits are learned anew. " +
			"A group that has no members at the start counts as dormant until it commits, and since_commit and poll_usage are not exact")
	}
}

// refresh asks the brokers in turn, the bootstrap addresses among them, since any one
// may be cut off and all may have moved.
func (s *supervisor) refresh(ctx context.Context) {
	s.turn++
	ids := slices.Sorted(maps.Keys(s.crews))
	var b *kafka.Broker
	if i := s.turn % (len(ids) + 1); i < len(ids) {
		b = s.crews[ids[i]].broker
	} else {
		b = newBroker(&s.config, -1, s.config.Brokers[s.turn/(len(ids)+1)%len(s.config.Brokers)])
		defer b.Close()
	}
	next, err := fetchLayout(ctx, b, s.watchlist.layout.Load())
	if err != nil {
		if ctx.Err() == nil {
			s.failed(ctx)
			s.warn.Do(func() { s.config.Log.Warn("cannot refresh metadata", "broker", b.Addr, "reason", b.Explain(err)) })
		}
		return
	}
	if s.method == Auto {
		method, _ := chooseMethod(ctx, &s.config, next) // one that fails is tried again
		s.adopt(method, next)
	}
	s.install(ctx, next)
	s.noteUnlisted(next)
}

func (s *supervisor) install(ctx context.Context, next *layout) {
	previous := s.watchlist.layout.Load()
	recreated := s.watchlist.publish(next)
	for _, topic := range recreated {
		s.queue.push(Event{Kind: KindTopicDeleted, Topic: topic})
	}
	switch s.method {
	case Auto:
		return
	case FromTopic:
		s.installShards(previous, next, recreated)
	case ByPolling:
		s.addShards(slices.Sorted(maps.Keys(next.brokers)), false)
	}
	s.groups.Load().install(next, recreated)
	s.staff(ctx, next)
}

func (s *supervisor) installShards(previous, next *layout, recreated []string) {
	t := next.topics[offsetsTopic]
	if t != nil && s.config.Lease == nil {
		ids := make([]int32, len(t.leaders))
		for i := range ids {
			ids[i] = int32(i)
		}
		s.addShards(ids, false)
	}
	changed := !maps.EqualFunc(previous.topics, next.topics, func(a, b *topicLayout) bool { return a.id == b.id && len(a.leaders) == len(b.leaders) })
	for _, sh := range *s.shards.Load() {
		sh.mu.Lock()
		if t != nil && t.id != sh.topicID {
			sh.topicID = t.id
			s.restart(sh, 0, "the topic was made anew")
		}
		if len(recreated) > 0 && !sh.decoder.old {
			// The old topic's commits have had their tombstones, so what is left belongs to the new one.
			sh.decoder.restate(func(topic string) bool { return slices.Contains(recreated, topic) })
		}
		if changed {
			sh.decoder.nameTopics()
		}
		s.flush(sh)
		sh.mu.Unlock()
	}
}

func (s *supervisor) staff(ctx context.Context, l *layout) {
	for id, c := range s.crews {
		if l.brokers[id] != c.broker.Addr {
			c.stop()
			delete(s.crews, id)
		}
	}
	for id, addr := range l.brokers {
		if s.crews[id] != nil {
			continue
		}
		ctx, stop := context.WithCancel(ctx)
		b := newBroker(&s.config, id, addr)
		s.crews[id] = &crew{b, stop}
		jobs := []func(context.Context){
			(&poller{Source: s.Source, broker: b}).run, (&groupPoller{groupTable: s.groups.Load(), broker: b}).run, (&inquirer{Source: s.Source, broker: b}).run,
		}
		if s.method == FromTopic {
			jobs = append(jobs, (&fetcher{Source: s.Source, broker: b}).run)
		}
		s.workers.Go(func() {
			defer b.Close()
			var all sync.WaitGroup
			for _, job := range jobs {
				all.Go(func() { job(ctx) })
			}
			all.Wait()
		})
	}
}

// noteUnlisted says once that a topic with commits is not in the metadata. A new one can miss a layout or two.
func (s *supervisor) noteUnlisted(l *layout) {
	const layouts = 3
	unlisted := map[string]int{}
	var names []string
	for _, topic := range s.watchlist.topics() {
		if l.topics[topic] != nil {
			continue
		}
		unlisted[topic] = s.unlisted[topic] + 1
		if unlisted[topic] == layouts {
			names = append(names, topic)
		}
	}
	s.unlisted = unlisted
	if len(names) > 0 {
		s.config.Log.Warn("groups have offsets on topics that lagwatch cannot see, so their lag there is unknown; grant it Describe on them",
			"topics", len(names), "first", names[:min(len(names), 10)])
	}
}
