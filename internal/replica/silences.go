package replica

import (
	"context"
	"errors"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"lagwatch/internal/kafka"
	"lagwatch/internal/store"
)

// Silences belong to no shard, so every replica follows all of them in the state topic.

// silencesRetryDelay is the pause after a failure to fetch them.
const silencesRetryDelay = time.Second

func isSilence(k store.Key) bool { return k.Kind == store.KindSilence }

// readSilences gives the dispatcher every silence in the topic, and returns the offset to fetch next.
func (r *Replica) readSilences(ctx context.Context) (next int64, err error) {
	silences, next, err := r.topic.scan(ctx, isSilence)
	if err != nil {
		return 0, err
	}
	r.Dispatcher.HearSilences(silences)
	return next, nil
}

// followSilences gives the dispatcher each change from an offset on. It returns when ctx ends, or the
// topic proves unusable.
func (r *Replica) followSilences(ctx context.Context, next int64) (err error) {
	for ctx.Err() == nil {
		changes := store.Changes{}
		next, err = r.topic.fetch(ctx, next, func(k store.Key, value []byte) {
			if isSilence(k) {
				changes[k] = value
			}
		})
		if len(changes) > 0 {
			r.Dispatcher.HearSilences(changes)
		}

		switch {
		case err == nil:
			continue
		case errors.Is(err, errUnusable):
			return err
		case errors.Is(err, kafkago.OffsetOutOfRange): // the topic was truncated, or recreated
			if end, err := r.readSilences(ctx); err == nil {
				next = end
			}
		}
		kafka.Sleep(ctx, silencesRetryDelay)
	}
	return nil
}
