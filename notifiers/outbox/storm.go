package outbox

import (
	"context"
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
)

const (
	// An alert storm is this many messages for one receiver within a minute, or this many unsent incidents.
	stormSize = 10
	// digestInterval is the least time between two digests.
	digestInterval = 30 * time.Second
	// digestWait lets the incidents of one outage, which open a moment apart, share a digest.
	digestWait = 2 * time.Second
	// With fewer incidents than this, a digest would be no shorter than their own messages.
	minDigestSize = 3
)

// A storm detects an alert storm, and holds the queues that are waiting for the next digest.
type storm struct {
	recent [stormSize]time.Time // when the latest messages were queued, oldest first
	held   []*incidentQueue
	timer  *time.Timer // runs while any queue is held
	sentAt time.Time   // of the last digest
}

func (s *storm) count(now time.Time) {
	copy(s.recent[:], s.recent[1:])
	s.recent[stormSize-1] = now
}

// sendNow ends the wait for the next digest, if there is one.
func (s *storm) sendNow() {
	if s.timer != nil && s.timer.Stop() {
		s.timer.Reset(0)
	}
}

// belongsInDigest reports whether a queue should wait for the next digest. lagwatch's own alerts
// never do. The caller holds o.mu.
func (o *Outbox) belongsInDigest(q *incidentQueue) bool {
	if o.receiver.Digest == nil || alerting.IsAboutLagwatch(q.key.Group) || q.skipDigest {
		return false
	}
	return time.Since(o.storm.recent[0]) < time.Minute || len(o.queues)-o.withheld >= stormSize
}

// holdForDigest adds a queue to the next digest, and schedules that digest if need be. The caller holds o.mu.
func (o *Outbox) holdForDigest(ctx context.Context, q *incidentQueue) {
	s := &o.storm
	s.held = append(s.held, q)
	if len(s.held) > 1 {
		return
	}

	wait := max(digestWait, digestInterval-time.Since(s.sentAt))
	if o.closing || q.form != notifiers.FullForm {
		wait = digestWait
	}
	timer := time.NewTimer(wait)
	s.timer = timer
	o.workers.Go(func() {
		select {
		case <-timer.C:
			o.sendDigest(ctx)
		case <-ctx.Done():
		}
	})
}

func (o *Outbox) sendDigest(ctx context.Context) {
	o.mu.Lock()
	defer o.mu.Unlock()

	queues := slices.DeleteFunc(o.storm.held, o.postpone)
	o.storm.held = nil
	o.storm.sentAt = time.Now()
	digest := o.receiver.Digest
	isTooFew := len(queues) < minDigestSize

	var parts []attemptPart
	var all []notifiers.Message
	for _, q := range queues {
		if isTooFew || digest == nil || slices.ContainsFunc(q.messages, o.isMuted) {
			q.skipDigest = true
			o.ready.add(q)
			continue
		}
		parts = append(parts, attemptPart{queue: q, taken: q.messages, sent: q.messages})
		for _, m := range q.messages {
			if len(m.Alerts) > 0 {
				all = append(all, m.InForm(parts[0].queue.form)) // a digest has one form, which is that of its first queue
			}
		}
		q.messages = nil
	}

	if len(all) == 0 {
		o.finish(&attempt{parts: parts}, nil)
		return
	}
	logged := notifiers.Message{Receiver: all[0].Receiver, Reason: "digest"}
	o.try(ctx, parts, logged, func(ctx context.Context, gate notifiers.Gate) error { return digest(ctx, gate, all) })
}
