package notifiers

import (
	"context"
	"slices"
	"time"
)

const (
	// A storm is this many messages for one receiver within a minute.
	stormSize   = 10
	digestEvery = 30 * time.Second // at most
	// digestGathers lets the incidents of one outage, which open a moment apart, share a digest.
	digestGathers = 2 * time.Second
)

// A digester is a notifier that people read, and that can sum up many incidents in one message.
type digester interface {
	digest(ctx context.Context, messages []Message) error
}

// A storm holds back a digester's lanes while messages come thick and fast.
type storm struct {
	recent [stormSize]time.Time // of the last messages, oldest first
	held   []*lane
	timer  *time.Timer // runs while any are held
	sentAt time.Time
}

func (s *storm) count(now time.Time) {
	copy(s.recent[:], s.recent[1:])
	s.recent[stormSize-1] = now
}

func (s *storm) hurry() {
	if s.timer != nil && s.timer.Stop() {
		s.timer.Reset(0)
	}
}

// gathers holds a lane for the next digest. lagwatch's own alerts always go alone.
func (o *Outbox) gathers(ctx context.Context, l *lane) bool {
	s := &o.storm
	raging := time.Since(s.recent[0]) < time.Minute || len(o.lanes) >= stormSize
	if _, digests := o.notifier.(digester); !digests || !raging || l.key.group == "" || l.alone {
		l.alone = false
		return false
	}
	s.held = append(s.held, l)
	if len(s.held) == 1 {
		wait := max(digestGathers, digestEvery-time.Since(s.sentAt))
		if o.closing {
			wait = digestGathers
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
	return true
}

func (o *Outbox) sendDigest(ctx context.Context) {
	const fewest = 3 // for a digest to be shorter than its messages
	o.mu.Lock()
	defer o.mu.Unlock()
	lanes := slices.DeleteFunc(o.storm.held, func(l *lane) bool { return !o.holds(l) })
	o.storm.held = nil
	o.storm.sentAt = time.Now()
	notifier, digests := o.notifier.(digester)
	if len(lanes) < fewest || !digests {
		for _, l := range lanes {
			l.alone = true
			o.ready <- l
		}
		return
	}

	attempted := make([][]Message, len(lanes))
	for i, l := range lanes {
		attempted[i] = l.queue
		l.queue = nil
		l.inFlight.Add(1)
		defer l.inFlight.Done()
	}
	all := slices.DeleteFunc(slices.Concat(attempted...), func(m Message) bool { return len(m.Alerts) == 0 })
	o.mu.Unlock()
	err := notifier.digest(ctx, all)
	o.mu.Lock()
	if ctx.Err() != nil && err != nil {
		return
	}
	wait := o.noteAttempt(Message{Receiver: attempted[0][0].Receiver, Reason: "digest"}, err)
	for i, l := range lanes {
		o.settle(l, attempted[i], err, wait)
	}
}
