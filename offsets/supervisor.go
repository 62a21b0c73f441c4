package offsets

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// A leader that is cut off raises no error, so the layout is fetched on a timer too.
	layoutEvery   = 10 * time.Second
	layoutSpacing = time.Second // at least, however often it is asked for
)

// A supervisor keeps the layout fresh, and a fetcher and a poller on every broker in it.
type supervisor struct {
	*Source
	crews map[int32]*crew
	turn  int
	warn  rate.Sometimes
}

// A crew is the goroutines that work on one broker.
type crew struct {
	broker *broker
	stop   context.CancelFunc
}

func newSupervisor(s *Source) *supervisor {
	return &supervisor{Source: s, crews: map[int32]*crew{}, warn: rate.Sometimes{Interval: time.Minute}}
}

func (s *supervisor) run(ctx context.Context, first *layout) {
	s.install(ctx, first)
	if first.topics[offsetsTopic] == nil {
		s.config.Log.Info("waiting for " + offsetsTopic + ", which Kafka creates when the first consumer group starts")
		s.stateMu.Lock()
		s.announceReady()
		s.stateMu.Unlock()
	}
	for sleep(ctx, layoutSpacing) {
		if len(*s.shards.Load()) > 0 {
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

// refresh asks the brokers in turn, the bootstrap addresses among them, since any one
// may be cut off and all may have moved.
func (s *supervisor) refresh(ctx context.Context) {
	s.turn++
	ids := slices.Sorted(maps.Keys(s.crews))
	var b *broker
	if i := s.turn % (len(ids) + 1); i < len(ids) {
		b = s.crews[ids[i]].broker
	} else {
		b = newBroker(s.config.Brokers[s.turn/(len(ids)+1)%len(s.config.Brokers)])
		defer b.close()
	}
	next, err := fetchLayout(ctx, b, s.watchlist.layout.Load())
	if err == nil {
		s.install(ctx, next)
	} else if ctx.Err() == nil {
		s.failed(ctx)
		s.warn.Do(func() { s.config.Log.Warn("cannot refresh metadata", "broker", b.addr, "reason", explain(err)) })
	}
}

func (s *supervisor) install(ctx context.Context, next *layout) {
	previous := s.watchlist.layout.Load()
	recreated := s.watchlist.publish(next)
	if t := next.topics[offsetsTopic]; t != nil {
		s.addShards(t)
	}
	for _, topic := range recreated {
		s.queue.push(Event{Kind: KindTopicDeleted, Topic: topic})
	}
	renamed := !maps.Equal(previous.names, next.names)
	for _, sh := range *s.shards.Load() {
		sh.mu.Lock()
		if t := next.topics[offsetsTopic]; t != nil && t.id != sh.topicID {
			sh.topicID = t.id
			s.restart(sh, 0, "the topic was made anew")
		}
		if len(recreated) > 0 && !sh.decoder.old {
			// The old topic's commits have had their tombstones, so what is left belongs to the new one.
			sh.decoder.restate(func(topic string) bool { return slices.Contains(recreated, topic) })
		}
		if renamed {
			sh.decoder.nameTopics()
		}
		s.flush(sh)
		sh.mu.Unlock()
	}
	s.staff(ctx, next)
}

// addShards announces all new shards before any is fetched, so that none is taken for the last.
func (s *supervisor) addShards(t *topicLayout) {
	shards := slices.Clone(*s.shards.Load())
	var events []Event
	for id := int32(len(shards)); int(id) < len(t.leaders); id++ {
		shards = append(shards, &shard{id: id, topicID: t.id, decoder: s.newDecoder(id), lastEpoch: -1, okAt: time.Now()})
		events = append(events, Event{Kind: KindSource, Shard: id, State: Loading})
	}
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	s.notLive += len(events)
	s.queue.push(events...)
	s.shards.Store(&shards)
}

func (s *supervisor) staff(ctx context.Context, l *layout) {
	for id, c := range s.crews {
		if l.brokers[id] != c.broker.addr {
			c.stop()
			delete(s.crews, id)
		}
	}
	for id, addr := range l.brokers {
		if s.crews[id] != nil {
			continue
		}
		ctx, stop := context.WithCancel(ctx)
		b := newBroker(addr)
		s.crews[id] = &crew{b, stop}
		s.workers.Go(func() {
			defer b.close()
			var both sync.WaitGroup
			both.Go(func() { (&fetcher{Source: s.Source, id: id, broker: b}).run(ctx) })
			both.Go(func() { (&poller{Source: s.Source, id: id, broker: b}).run(ctx) })
			both.Wait()
		})
	}
}
