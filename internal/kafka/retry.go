package kafka

import (
	"context"
	"time"
)

// RetryDelay is the pause before a failed request is tried again.
const RetryDelay = 250 * time.Millisecond

// Sleep waits for d, or until ctx ends. It reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
