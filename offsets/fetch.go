package offsets

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

const (
	fetchWait  = 500 * time.Millisecond
	fetchBytes = 4 << 20
	keptBuffer = 1 << 20
	// fetchSpacing gathers a busy cluster's commits into fewer requests. It is the most
	// that it can add to the time to page.
	fetchSpacing = 30 * time.Millisecond
	retryAfter   = 250 * time.Millisecond
	flushAt      = 64 // events
)

// A fetcher follows the shards that one broker leads, all in one long poll.
type fetcher struct {
	*Source
	broker *kafka.Broker
	turn   int
	buf    []byte
}

// A cursor is where a shard stood when it was asked for.
type cursor struct {
	shard   *shard
	decoder *decoder
	offset  int64
}

func (f *fetcher) run(ctx context.Context) {
	for pause := time.Duration(0); kafka.Sleep(ctx, pause); {
		pause = f.fetch(ctx)
	}
}

// fetch makes one request, and returns how long to wait before the next.
func (f *fetcher) fetch(ctx context.Context) time.Duration {
	began := time.Now()
	req, cursors := f.request()
	if len(cursors) == 0 {
		return retryAfter
	}
	resp, err := f.broker.Request(ctx, req, &f.buf)
	if err != nil {
		err = f.broker.Unreachable(err)
	} else if code := resp.(*kmsg.FetchResponse).ErrorCode; code != 0 {
		err = refusal(code)
	}
	if err != nil {
		for _, c := range cursors {
			c.shard.mu.Lock()
			c.shard.trouble = err
			c.shard.mu.Unlock()
		}
		f.failed(ctx)
		return retryAfter
	}

	var behind, progress, refused bool
	for _, topic := range resp.(*kmsg.FetchResponse).Topics {
		for i := range topic.Partitions {
			p := &topic.Partitions[i]
			if c, asked := cursors[p.Partition]; asked {
				caughtUp, err := f.read(ctx, c, p)
				refused = refused || err != nil
				behind = behind || (err == nil && !caughtUp)
				progress = progress || len(p.RecordBatches) > 0
			}
		}
	}
	if refused {
		f.failed(ctx)
	}
	if !behind && cap(f.buf) > keptBuffer {
		f.buf = nil // only loading needs so much
	}
	switch {
	case behind && progress:
		return 0
	case refused && !progress: // an error ends the long poll at once
		return retryAfter
	default:
		return fetchSpacing - time.Since(began)
	}
}

func (f *fetcher) request() (*kmsg.FetchRequest, map[int32]cursor) {
	l, shards := f.watchlist.layout.Load(), *f.shards.Load()
	cursors := make(map[int32]cursor, len(shards))
	live, loading := make([]kmsg.FetchRequestTopicPartition, 0, len(shards)), []kmsg.FetchRequestTopicPartition(nil)
	f.turn++ // the first partitions use up the response, so they take turns
	for i := range shards {
		sh := shards[(i+f.turn)%len(shards)]
		leader := l.leader(offsetsTopic, sh.id)
		if leader.broker != f.broker.ID {
			continue
		}
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition = sh.id
		p.CurrentLeaderEpoch = leader.epoch
		p.PartitionMaxBytes = fetchBytes
		sh.mu.Lock()
		p.FetchOffset = sh.decoder.next
		p.LastFetchedEpoch = sh.lastEpoch
		if !sh.awaited && !sh.released {
			cursors[sh.id] = (cursor{sh, sh.decoder, p.FetchOffset})
			if sh.state == Live {
				live = append(live, p)
			} else {
				loading = append(loading, p)
			}
		}
		sh.mu.Unlock()
	}

	req := kmsg.NewPtrFetchRequest()
	req.MaxBytes = fetchBytes
	if len(loading) == 0 { // otherwise an empty shard would wait out the poll to be called live
		req.MinBytes, req.MaxWaitMillis = 1, int32(fetchWait.Milliseconds())
	}
	req.Topics = []kmsg.FetchRequestTopic{{Topic: offsetsTopic, Partitions: append(live, loading...)}}
	return req, cursors
}

// read applies one shard's part of a response.
func (f *fetcher) read(ctx context.Context, c cursor, p *kmsg.FetchResponseTopicPartition) (caughtUp bool, err error) {
	sh := c.shard
	truncated := kafkago.Error(p.ErrorCode) == kafkago.OffsetOutOfRange || (p.ErrorCode == 0 && p.DivergingEpoch.EndOffset >= 0)
	var start int64
	if truncated {
		start, err = f.logStart(ctx, sh.id)
	} else if p.ErrorCode != 0 {
		err = refusal(p.ErrorCode)
	}

	sh.mu.Lock()
	defer sh.mu.Unlock()
	d := sh.decoder
	if d != c.decoder || d.next != c.offset {
		return false, nil // the shard's new leader has answered meanwhile
	}
	sh.trouble = err
	if err != nil {
		return false, err
	}
	if truncated {
		f.restart(sh, start, "its log was truncated")
		return false, nil
	}

	for data := p.RecordBatches; len(data) > 0; {
		before, batch := d.next, data
		data = d.readBatch(data)
		if d.next > before && batch[magicAt] == 2 {
			sh.lastEpoch = int32(binary.BigEndian.Uint32(batch[lengthEnd:]))
		}
		if len(d.events) >= flushAt {
			f.flush(sh)
		}
	}
	caughtUp = d.next >= p.HighWatermark
	if caughtUp {
		d.endOldHistory()
	}
	f.flush(sh)
	if d.missed && sh.loaded { // its group would look stalled
		sh.doubt(errUndecodable, undecodableFor)
	}
	d.missed = false
	switch {
	case caughtUp:
		sh.loaded = true
		f.confirmLocked(sh, nil)
	case !sh.loaded:
		sh.okAt, sh.progress = time.Now(), float32(d.next-p.LogStartOffset)/float32(p.HighWatermark-p.LogStartOffset)
		if sh.state == Blind {
			f.setState(sh, Event{State: Loading})
		}
	}
	return caughtUp, nil
}

func (f *fetcher) logStart(ctx context.Context, shard int32) (int64, error) {
	epoch := f.watchlist.layout.Load().leader(offsetsTopic, shard).epoch
	asked := []ledTopic{{offsetsTopic, []ledPartition{{shard, epoch}}}}
	starts, err := listOffsets(ctx, f.broker, asked, logStart)
	if err != nil {
		return 0, f.broker.Unreachable(err)
	}
	start, answered := starts.offsets[topicPartition{offsetsTopic, shard}]
	if !answered {
		return 0, errors.New("its leader did not say where its log starts")
	}
	return start, nil
}
