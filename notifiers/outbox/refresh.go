package outbox

import (
	"context"
	"errors"
	"time"

	"lagwatch/notifiers"
)

// refreshLoop has the receiver refresh at once and then periodically, until ctx ends.
func (o *Outbox) refreshLoop(ctx context.Context) {
	for ctx.Err() == nil {
		o.mu.Lock()
		receiver := o.receiver
		o.mu.Unlock()

		wait, err := time.Minute, notifiers.ErrNothingToRefresh // a reload may bring a receiver that needs it
		began := time.Now()
		if receiver.Refresh != nil {
			wait, err = receiver.RefreshEvery, receiver.Refresh(ctx, o.log)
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
	if ctx.Err() == nil && !errors.Is(err, notifiers.ErrNothingToRefresh) {
		o.refreshFails = err != nil
		o.recordAttempt(notifiers.Message{Reason: notifiers.Reminder}, err)
	}
}
