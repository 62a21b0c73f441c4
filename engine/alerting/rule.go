package alerting

import (
	"sync/atomic"
	"time"

	"lagwatch/engine/series"
	"lagwatch/rules"
)

// A Rule is a loaded rule, with how its evaluations have gone.
type Rule struct {
	*rules.Rule
	unknownSince atomic.Int64 // the timestamp since when it has been unknown on every subject; else 0

}

// noteResult is called by all workers, so it writes only what has changed.
func (r *Rule) noteResult(truth rules.Truth, now series.Timestamp) {
	switch wasUnknown := r.unknownSince.Load() != 0; {
	case truth != rules.Unknown && wasUnknown:
		r.unknownSince.Store(0)
	case truth == rules.Unknown && !wasUnknown:
		r.unknownSince.Store(int64(now))
	}
}

// UnknownFor gives how long the rule has been unknown on every subject.
func (r *Rule) UnknownFor(now series.Timestamp) time.Duration {
	if since := r.unknownSince.Load(); since != 0 {
		return now.Sub(series.Timestamp(since))
	}
	return 0
}
