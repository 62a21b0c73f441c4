package offsets

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"lagwatch/internal/kafka"
)

const (
	// blindAfter is how long a shard may go without being caught up. It outlasts a change of leader.
	blindAfter = 5 * time.Second
	// reasonLasts keeps an error whose text differs each time from filling the log.
	reasonLasts = 3 * time.Second
	// unreliableFor outlasts the wait before LagwatchBlind fires, so that even one missed commit is heard of.
	unreliableFor = 45 * time.Second
)

// Some of the reasons for which a shard is blind.
var (
	errUndecodable = errors.New("it holds commits that lagwatch cannot decode; upgrade lagwatch, or set the source to poll")
	errUnlisted    = errors.New("the brokers no longer list that partition of " + kafka.OffsetsTopic + "; check that they are up")
	errThrottled   = errors.New("its broker throttles lagwatch; raise the quota of lagwatch's user, or of the client id lagwatch")
	errBehind      = errors.New("lagwatch is not keeping up with it; check lagwatch's CPU and its link to the broker")

	errOffsetsDenied = kafka.Resource{
		Name:      kafka.OffsetsTopic,
		ACLAdvice: "grant lagwatch Read on that topic",
	}.Err(kafkago.TopicAuthorizationFailed)
)

// brokerError words an error code that a broker gave for the offsets topic, or for a group.
func brokerError(code int16) error {
	if kafkago.Error(code) == kafkago.TopicAuthorizationFailed {
		return errOffsetsDenied
	}
	return kafka.CodeError(kafkago.Error(code))
}

// recordAttempt notes how an attempt to read a shard went. A nil err means that the shard is caught up,
// which makes it live. An error changes no state: checkShards does that, if the errors last.
func (s *Source) recordAttempt(sh *shard, err error) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	s.recordAttemptLocked(sh, err)
}

func (s *Source) recordAttemptLocked(sh *shard, err error) {
	if err == nil {
		err = s.lease(sh)
	}
	if err == nil && time.Now().Before(sh.unreliableUntil) {
		err = sh.unreliableReason
	}
	sh.lastErr = err
	if err != nil {
		return
	}

	sh.healthyAt = time.Now()
	if sh.state != Live {
		s.setState(sh, Event{State: Live})
	}
}

// markUnreliable makes every attempt to read a shard count as failed for a while, so that the shard
// goes blind although its broker answers. The caller holds sh.mu.
func (sh *shard) markUnreliable(reason error, d time.Duration) {
	sh.unreliableReason = reason
	sh.unreliableUntil = time.Now().Add(d)
}

// setState moves a shard to e.State, and reports that with e. The caller holds sh.mu.
func (s *Source) setState(sh *shard, e Event) {
	if sh.released {
		return
	}
	s.stateMu.Lock()
	defer s.stateMu.Unlock()

	if sh.state == Live {
		s.notLive++
	}
	if e.State == Live {
		s.notLive--
	}
	sh.state = e.State

	e.Kind = KindSource
	e.Shard = sh.id
	s.queue.push(e)

	if s.ready && s.notLive == 0 {
		s.config.Log.Info("every shard is caught up")
	}
	s.announceReadyLocked()
}

// announceReady sends KindReady the first time that all the shards are live at once.
func (s *Source) announceReady() {
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	s.announceReadyLocked()
}

func (s *Source) announceReadyLocked() {
	if s.notLive == 0 && !s.ready {
		s.ready = true
		s.queue.push(Event{Kind: KindReady})
	}
}

// checkShards declares blind the shards that have not been healthy for too long, and keeps their reasons up to date.
// It reports how far the others have loaded.
func (s *Source) checkShards() {
	blinded := map[string]int{} // shards, by reason
	for _, sh := range *s.shards.Load() {
		sh.mu.Lock()
		switch {
		case s.isGoingBlind(sh), sh.state == Blind && time.Since(sh.reasonAt) > reasonLasts:
			if reason := s.blindReason(sh).Error(); sh.state != Blind || reason != sh.reason {
				sh.reason = reason
				sh.reasonAt = time.Now()
				s.setState(sh, Event{State: Blind, Reason: reason})
				blinded[reason]++
			}
		case sh.state == Loading && sh.progress > sh.reportedProgress:
			sh.reportedProgress = sh.progress
			s.setState(sh, Event{State: Loading, Progress: sh.progress})
		}
		sh.mu.Unlock()
	}

	for reason, shards := range blinded {
		s.config.Log.Warn("cannot read commits, so some groups are not judged", "shards", shards, "reason", reason)
	}
}

// isGoingBlind reports whether a shard has just run out of time. The caller holds sh.mu.
func (s *Source) isGoingBlind(sh *shard) bool {
	if sh.state == Blind {
		return false
	}
	if sh.retired && sh.state == Live {
		return false // nothing polls it any more, and it has no groups to miss
	}

	limit := blindAfter
	switch {
	case sh.awaited && sh.lastErr == nil:
		limit = handoverTimeout
	case s.pollsGroups(): // a polled shard is heard from only once a poll
		limit += 2 * s.config.Poll
	}
	return time.Since(sh.healthyAt) > limit
}

// blindReason says why a shard has not been healthy. The caller holds sh.mu.
// The metadata comes first: nothing asks a broker that has left it, so the last error is only how that broker went.
func (s *Source) blindReason(sh *shard) error {
	metadata := s.metadata()
	if down, isLeaderless := metadata.Leaderless(kafka.OffsetsTopic, sh.id); isLeaderless && !s.pollsGroups() {
		return fmt.Errorf("%s, so part of %s has no leader", whyLeaderless(down), kafka.OffsetsTopic)
	}

	switch {
	case sh.lastErr != nil:
		return sh.lastErr
	case sh.awaited:
		return cmp.Or(s.lease(sh), errAwaited)
	case s.pollsGroups():
		return s.groupTable.Load().shards.silence(sh.id)
	case metadata.Leader(kafka.OffsetsTopic, sh.id).Broker == kafka.NoBroker:
		return errUnlisted
	default:
		return errBehind
	}
}
