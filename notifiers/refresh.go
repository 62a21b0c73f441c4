package notifiers

import (
	"context"
	"errors"
	"time"
)

const refreshEvery = time.Minute

// A refresher is a notifier whose receiver forgets what it is not told again.
type refresher interface {
	refresh(ctx context.Context) error
}

func (o *Outbox) refresh(ctx context.Context) {
	for tick := time.Tick(refreshEvery); ctx.Err() == nil; {
		o.mu.Lock()
		notifier, refreshes := o.notifier.(refresher)
		o.mu.Unlock()
		if refreshes {
			if err := notifier.refresh(ctx); ctx.Err() == nil && !errors.Is(err, errNothingToRefresh) {
				o.mu.Lock()
				o.noteAttempt(Message{Reason: Reminder}, err)
				o.mu.Unlock()
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
}
