package notifiers

import (
	"context"
	"errors"
	"time"
)

// A refresher is a notifier that has work to do between messages, as Alertmanager's has, whose alerts expire unless
// they are sent again.
type refresher interface {
	refresh(ctx context.Context) error
	refreshEvery() time.Duration
}

// refreshLoop has the notifier refresh at once and then periodically, until ctx ends.
func (o *Outbox) refreshLoop(ctx context.Context) {
	for ctx.Err() == nil {
		o.mu.Lock()
		notifier, needsRefresh := o.notifier.(refresher)
		o.mu.Unlock()

		wait, err := time.Minute, errNothingToRefresh // a reload may bring a notifier that needs it
		began := time.Now()
		if needsRefresh {
			wait, err = notifier.refreshEvery(), notifier.refresh(ctx)
		}
		o.recordRefresh(ctx, err)
		select {
		case <-time.After(wait - time.Since(began)):
		case <-ctx.Done():
		}
	}
}

func (o *Outbox) recordRefresh(ctx context.Context, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.refreshFails = false
	switch {
	case ctx.Err() != nil || errors.Is(err, errNothingToRefresh):
	case errors.Is(err, errEditWaits):
		o.log.Warn("a message in Slack is out of date, and will be edited later", "error", err)
	default:
		o.refreshFails = err != nil
		o.recordAttempt(Message{Reason: Reminder}, err)
	}
}
