package notifiers

import (
	"context"
	"errors"
	"time"
)

const refreshEvery = time.Minute

// A refresher is a notifier whose receiver expires alerts unless they are sent again regularly, as Alertmanager does.
type refresher interface {
	refresh(ctx context.Context) error
}

// refreshLoop refreshes the receiver's alerts at once and then periodically, until ctx ends.
func (o *Outbox) refreshLoop(ctx context.Context) {
	tick := time.Tick(refreshEvery)
	for ctx.Err() == nil {
		o.refresh(ctx)
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
}

func (o *Outbox) refresh(ctx context.Context) {
	o.mu.Lock()
	notifier, needsRefresh := o.notifier.(refresher)
	o.mu.Unlock()
	err := errNothingToRefresh
	if needsRefresh {
		err = notifier.refresh(ctx)
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	wasTried := ctx.Err() == nil && !errors.Is(err, errNothingToRefresh)
	o.refreshFails = wasTried && err != nil
	if wasTried {
		o.recordAttempt(Message{Reason: Reminder}, err)
	}
}
