package kafka

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// longestThrottle bounds the wait that one response can ask for.
const longestThrottle = 30 * time.Second

// A throttle is the pause that a broker asks of a client that is over its quota. The broker reads nothing from the
// connection meanwhile, so a request that did not wait would seem to get no answer.
type throttle struct {
	mu    sync.Mutex
	until time.Time
}

func (t *throttle) note(resp kmsg.Response) {
	throttled, canBe := resp.(kmsg.ThrottleResponse)
	if !canBe {
		return
	}
	millis, clientWaits := throttled.Throttle() // before Kafka 2.0, the broker has done the waiting
	if millis <= 0 || !clientWaits {
		return
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if until := time.Now().Add(min(time.Duration(millis)*time.Millisecond, longestThrottle)); until.After(t.until) {
		t.until = until
	}
}

func (t *throttle) wait(ctx context.Context) error {
	t.mu.Lock()
	pause := time.Until(t.until)
	t.mu.Unlock()
	if pause > 0 && !Sleep(ctx, pause) {
		return ctx.Err()
	}
	return nil
}
