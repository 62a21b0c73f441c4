// Package replica shares a cluster's shards between several lagwatches, through Kafka's group
// protocol, and hands their state over through a compacted topic.
//
// A shard moves in two rebalances: its owner stops, saves and lets go, and only then is it given to
// another, which reads the topic before it reads the shard. An owner that is cut off cannot
// let go, so it sends and writes only under a lease that ends before its session can.
package replica

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"lagwatch/internal/dispatch"
	"lagwatch/internal/kafka"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/store"
	"lagwatch/offsets"
)

const retryAfter = 250 * time.Millisecond

// Config says which group to join, in which cluster.
type Config struct {
	Group      string
	Self       Peer
	Peers      *Client
	Brokers    []string
	Security   kafka.Security
	Dispatcher *dispatch.Dispatcher
	Log        *slog.Logger
}

// A Source is an [offsets.Source] that has the replica's Lease.
type Source interface {
	Assign(read, awaited []int32)
}

// A Replica is this process's part in one cluster.
type Replica struct {
	Config
	member *member
	topic  *topic
	share  *dispatch.Share
	source Source
	warn   rate.Sometimes

	beating     context.Context
	stopBeating context.CancelFunc

	mu         sync.Mutex
	held       assignment // as far as it has been carried out; its lists are never changed in place
	trouble    error      // why the awaited shards are not owned yet
	replaced   bool       // the others go on without it
	announcing bool       // it is the one to announce LagwatchBlind
}

// New dials nothing.
func New(config Config) *Replica {
	c := &cluster{security: config.Security, addrs: slices.Clone(config.Brokers), brokers: map[string]*kafka.Broker{}}
	r := &Replica{
		Config: config, member: &member{cluster: c, group: config.Group}, topic: &topic{cluster: c, name: config.Group + "-state", log: config.Log},
		warn: rate.Sometimes{Interval: time.Minute}, held: assignment{Awaited: []int32{offsets.NoShard}},
	}
	r.beating, r.stopBeating = context.WithCancel(context.Background())
	return r
}

// Attach comes before the loop's first step. The dispatcher then closes the replica.
func (r *Replica) Attach(loop *pipeline.Loop, source Source) {
	r.source, r.share = source, &dispatch.Share{
		Loop: loop, Store: store.New(disk{r}, r.Log),
		Holds: func(group string) bool { return r.member.lease() == nil && r.owns(group) },
	}
	r.Dispatcher.Join(r.share)
}

func (r *Replica) holding() assignment {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.held
}

func (r *Replica) hold(a assignment) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.held = a
}

func (r *Replica) owns(group string) bool {
	held := r.holding()
	return slices.Contains(held.Owned, offsets.ShardOf(group, held.Shards))
}

// Lease is for [offsets.Config].
func (r *Replica) Lease(shard int32) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.Contains(r.held.Owned, shard) {
		return r.member.lease()
	}
	return r.trouble
}

// Run takes part until ctx ends. It outlasts every fault but a topic that it must not use.
func (r *Replica) Run(ctx context.Context) error {
	next, err := r.prepare(ctx)
	for r.retries(ctx, err) {
		next, err = r.prepare(ctx)
	}
	if err != nil {
		return err
	}
	go func() {
		for kafka.Sleep(r.beating, heartbeatEvery) {
			r.member.beat(r.beating)
		}
	}()
	jobs, ctx := errgroup.WithContext(ctx)
	jobs.Go(func() error { return r.followSilences(ctx, next) })
	jobs.Go(func() error { r.takeTurns(ctx); return nil })
	jobs.Go(func() error {
		for {
			if err := r.generation(ctx); err != nil && !r.retries(ctx, err) {
				return err
			}
		}
	})
	return jobs.Wait()
}

// prepare comes before joining, so that a replica which cannot use the topic is given no shard.
func (r *Replica) prepare(ctx context.Context) (next int64, err error) {
	if _, err := r.member.findCoordinator(ctx); err != nil { // on a new cluster, this makes the offsets topic
		return 0, err
	}
	next, err = r.readSilences(ctx)
	if err != nil {
		return 0, err
	}
	return next, r.topic.checkCompacted(ctx)
}

// retries notes how an attempt went. For a failure that may pass, it waits and returns true.
func (r *Replica) retries(ctx context.Context, err error) bool {
	r.mu.Lock()
	r.trouble = err
	r.mu.Unlock()
	if err == nil || ctx.Err() != nil || errors.Is(err, errUnusable) || errors.Is(err, dispatch.ErrUnreadable) {
		return false
	}
	if code, refused := errors.AsType[kafkago.Error](err); !refused || (!code.Temporary() && code != kafkago.RebalanceInProgress && code != kafkago.UnknownMemberId) {
		r.warn.Do(func() { r.Log.Warn("cannot take part in the replica group, and will keep trying", "reason", err) })
	}
	return kafka.Sleep(ctx, retryAfter)
}

// generation joins the group, carries out its assignment, and returns when it is time to join again.
func (r *Replica) generation(ctx context.Context) error {
	a, err := r.member.join(ctx, claim{r.Self.ID, r.Self.URL, r.holding().Owned})
	if errors.Is(err, kafkago.UnknownMemberId) || (err != nil && r.isReplaced()) {
		return errors.Join(r.loseAll(ctx), err)
	} else if err != nil {
		return err
	}
	if released, err := r.release(ctx, a); released || err != nil {
		return err
	}
	for err = r.acquire(ctx, a); r.retries(ctx, err); err = r.acquire(ctx, a) {
		if r.member.mustJoin() {
			return nil
		}
	}
	for checked := time.Now(); err == nil && !r.member.mustJoin() && !r.isReplaced() && kafka.Sleep(ctx, retryAfter/2); {
		if time.Since(checked) < time.Minute {
			continue
		}
		checked = time.Now()
		if shards, _, err := r.member.partitions(ctx, offsetsTopic); err == nil && len(shards) != a.Shards {
			break
		}
	}
	return errors.Join(err, ctx.Err())
}
