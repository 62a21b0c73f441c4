package kafka

import (
	"context"
	"time"
)

// Sleep reports whether ctx is still alive after d.
func Sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
