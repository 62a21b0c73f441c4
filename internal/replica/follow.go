package replica

import (
	"context"
	"errors"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"lagwatch/internal/kafka"
	"lagwatch/internal/storage/store"
)

// Every replica follows the state topic: for the silences, which belong to no shard, and for void records.

// followRetryDelay is the pause after a failure to fetch.
const followRetryDelay = time.Second

func isSilence(k store.Key) bool { return k.Kind == store.KindSilence }

// readSilences gives the dispatcher every silence in the topic, and returns the reading to go on from.
func (r *Replica) readSilences(ctx context.Context) (*reading, error) {
	read := newReading(isSilence)
	if err := r.topic.readToEnd(ctx, read); err != nil {
		return nil, err
	}
	r.passOnSilences(read)
	return read, nil
}

func (r *Replica) passOnSilences(read *reading) {
	if len(read.state) > 0 {
		r.copy.keep(read.state)
		r.Dispatcher.HearSilences(read.state)
		clear(read.state)
	}
}

// follow returns when ctx ends, or the topic proves unusable.
func (r *Replica) follow(ctx context.Context, read *reading) (err error) {
	for ctx.Err() == nil {
		if r.topic.wasLost.Swap(false) {
			again, err := r.readSilences(ctx)
			if err != nil || r.refill() != nil {
				r.topic.wasLost.Store(true)
				kafka.Sleep(ctx, followRetryDelay)
				continue
			}
			read = again
		}

		read.next, err = r.topic.fetch(ctx, read.next, read.add)
		r.passOnSilences(read)
		r.noteVoid(read)
		switch {
		case err == nil:
			r.repair(ctx)
			continue
		case errors.Is(err, errUnusable):
			return err
		case errors.Is(err, kafkago.OffsetOutOfRange):
			r.topic.wasLost.Store(true)
		}
		kafka.Sleep(ctx, followRetryDelay)
	}
	return nil
}
