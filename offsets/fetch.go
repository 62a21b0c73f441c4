package offsets

import (
	"context"
	"errors"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

const (
	fetchWait  = 500 * time.Millisecond
	fetchBytes = 2 << 20
	// minFetchInterval gathers a busy cluster's commits into fewer requests. It is also the most that
	// doing so can delay a page. The fetchers of all brokers keep in step, so that they wake lagwatch together.
	minFetchInterval = 50 * time.Millisecond
	// maxKeptBuffer is the most bytes that a fetcher keeps once it has caught up. Only loading needs more.
	maxKeptBuffer = 1 << 20
	// flushEvents is how many events a shard gathers before it queues them, at the end of a batch.
	flushEvents = 64
)

// A fetcher follows the shards that one broker leads, all in one long poll.
type fetcher struct {
	*Source
	broker   *kafka.Broker
	requests int // made so far

	// These are reused from one request to the next.
	buf        []byte  // for responses
	events     []Event // lent to the decoder of the shard that is being read
	cursors    map[int32]cursor
	partitions []kmsg.FetchRequestTopicPartition
}

// A cursor is where a shard stood when the request for it was made.
type cursor struct {
	shard   *shard
	decoder *shardDecoder
	offset  int64
}

// fetchOutcome sums up a response, over all its shards.
type fetchOutcome struct {
	gotRecords bool
	behind     bool // a shard has more to read
	failed     bool // a shard gave an error
}

func (f *fetcher) run(ctx context.Context) {
	for ctx.Err() == nil {
		pause := f.fetch(ctx)
		kafka.Sleep(ctx, pause)
	}
}

// fetch makes one request, and returns how long to wait before the next.
func (f *fetcher) fetch(ctx context.Context) time.Duration {
	req, cursors := f.nextRequest()
	if len(cursors) == 0 {
		return kafka.RetryDelay
	}

	resp, err := f.send(ctx, req)
	if err != nil {
		for _, c := range cursors {
			c.shard.mu.Lock()
			c.shard.lastErr = err
			c.shard.mu.Unlock()
		}
		f.requestFailed(ctx)
		return kafka.RetryDelay
	}

	outcome := f.readResponse(ctx, resp, cursors)
	if outcome.failed {
		f.requestFailed(ctx)
	}
	if !outcome.behind && cap(f.buf) > maxKeptBuffer {
		f.buf = nil
	}

	switch {
	case outcome.behind && outcome.gotRecords:
		return 0
	case outcome.failed && !outcome.gotRecords: // an error ends the long poll at once, so this would spin
		return kafka.RetryDelay
	default:
		return untilNext(minFetchInterval, time.Now())
	}
}

// nextRequest asks for each shard that the broker leads, and returns their cursors by shard id.
//
// The first partitions of a request can use up the whole response. So live shards go before those that
// are loading, and the order rotates from one request to the next.
func (f *fetcher) nextRequest() (*kmsg.FetchRequest, map[int32]cursor) {
	metadata := f.metadata()
	shards := *f.shards.Load()
	f.requests++

	cursors, live := f.cursors, f.partitions[:0]
	clear(cursors)
	var loading []kmsg.FetchRequestTopicPartition
	for i := range shards {
		sh := shards[(i+f.requests)%len(shards)]
		leader := metadata.Leader(kafka.OffsetsTopic, sh.id)
		if leader.Broker != f.broker.ID {
			continue
		}
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition = sh.id
		p.CurrentLeaderEpoch = leader.Epoch
		p.PartitionMaxBytes = fetchBytes

		sh.mu.Lock()
		if !sh.awaited && !sh.released {
			p.FetchOffset = sh.decoder.NextOffset()
			p.LastFetchedEpoch = sh.decoder.LastLeaderEpoch()
			cursors[sh.id] = cursor{shard: sh, decoder: sh.decoder, offset: p.FetchOffset}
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
	if len(loading) == 0 { // otherwise an empty shard would have to wait out the long poll to become live
		req.MinBytes = 1
		req.MaxWaitMillis = int32(fetchWait.Milliseconds())
	}
	live = append(live, loading...)
	f.partitions = live
	req.Topics = []kmsg.FetchRequestTopic{{Topic: kafka.OffsetsTopic, Partitions: f.partitions}}
	return req, cursors
}

func (f *fetcher) send(ctx context.Context, req *kmsg.FetchRequest) (*kmsg.FetchResponse, error) {
	resp, err := kafka.AskInto[*kmsg.FetchResponse](ctx, f.broker, req, &f.buf)
	if err != nil {
		return nil, f.broker.Unreachable(err)
	}
	if resp.ErrorCode != 0 {
		return nil, brokerError(resp.ErrorCode)
	}
	if resp.ThrottleMillis > 0 && len(resp.Topics) == 0 { // this is how a broker enforces a quota on bytes
		return nil, errThrottled
	}
	return resp, nil
}

func (f *fetcher) readResponse(ctx context.Context, resp *kmsg.FetchResponse, cursors map[int32]cursor) fetchOutcome {
	var outcome fetchOutcome
	for _, topic := range resp.Topics {
		for i := range topic.Partitions {
			p := &topic.Partitions[i]
			c, asked := cursors[p.Partition]
			if !asked {
				continue
			}
			if len(p.RecordBatches) > 0 {
				outcome.gotRecords = true
			}

			caughtUp, err := f.readShard(ctx, c, p)
			switch {
			case err != nil:
				outcome.failed = true
			case !caughtUp:
				outcome.behind = true
			}
		}
	}
	return outcome
}

// readShard applies one shard's part of a response.
func (f *fetcher) readShard(ctx context.Context, c cursor, p *kmsg.FetchResponseTopicPartition) (caughtUp bool, err error) {
	sh := c.shard
	truncated := isTruncated(p)
	var logStart int64
	switch {
	case truncated:
		logStart, err = f.askLogStart(ctx, sh.id) // a request, so it is made before the lock is taken
	case p.ErrorCode != 0:
		err = brokerError(p.ErrorCode)
	}

	sh.mu.Lock()
	defer sh.mu.Unlock()
	if sh.decoder != c.decoder || sh.decoder.NextOffset() != c.offset {
		return false, nil // the shard has moved on meanwhile, as when its new leader has answered
	}
	sh.lastErr = err
	if err != nil {
		return false, err
	}
	if truncated {
		f.restart(sh, logStart, "its log was truncated")
		return false, nil
	}

	caughtUp = f.decode(sh, p)
	switch {
	case caughtUp:
		sh.loaded = true
		f.recordAttemptLocked(sh, nil)
	case !sh.loaded:
		f.recordProgress(sh, p)
	}
	return caughtUp, nil
}

// isTruncated reports whether the log no longer holds what was read, as after an unclean leader election.
func isTruncated(p *kmsg.FetchResponseTopicPartition) bool {
	diverged := p.ErrorCode == 0 && p.DivergingEpoch.EndOffset >= 0
	return diverged || kafkago.Error(p.ErrorCode) == kafkago.OffsetOutOfRange
}

// decode turns a shard's batches into events, and queues them. The caller holds sh.mu.
func (f *fetcher) decode(sh *shard, p *kmsg.FetchResponseTopicPartition) (caughtUp bool) {
	d := sh.decoder
	d.events = append(f.events, d.events...)
	defer func() { f.events, d.events = d.events, nil }()

	data := p.RecordBatches
	for len(data) > 0 {
		data = d.ReadBatch(data)
		if len(d.events) >= flushEvents {
			f.flush(sh)
		}
	}

	caughtUp = d.NextOffset() >= p.HighWatermark
	if caughtUp {
		d.StartReporting()
	}
	f.flush(sh)

	if d.missedCommit && sh.loaded { // the group that made the commit would look stalled
		sh.markUnreliable(errUndecodable, unreliableFor)
	}
	d.missedCommit = false
	return caughtUp
}

// recordProgress keeps a shard from going blind while its history is being read. The caller holds sh.mu.
func (f *fetcher) recordProgress(sh *shard, p *kmsg.FetchResponseTopicPartition) {
	read := sh.decoder.NextOffset() - p.LogStartOffset
	total := p.HighWatermark - p.LogStartOffset
	sh.progress = float32(read) / float32(total)
	sh.healthyAt = time.Now()
	if sh.state == Blind {
		f.setState(sh, Event{State: Loading})
	}
}

func (f *fetcher) askLogStart(ctx context.Context, shard int32) (int64, error) {
	tp := kafka.TopicPartition{Topic: kafka.OffsetsTopic, Partition: shard}
	leader := f.metadata().Leader(tp.Topic, tp.Partition)
	starts, err := f.broker.ListOffsets(ctx, kafka.OnePartition(tp, leader.Epoch), kafka.LogStart)
	if err != nil {
		return 0, f.broker.Unreachable(err)
	}

	start, found := starts.Lookup(tp)
	if !found {
		return 0, errors.New("its leader did not say where its log starts")
	}
	return start, nil
}
