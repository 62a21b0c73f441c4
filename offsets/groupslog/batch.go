package groupslog

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

var errBadBatch = errors.New("corrupt or oversized record batch")

// ReadBatch decodes the first batch in data, and returns the bytes that follow it. If data ends in the
// middle of the batch, it returns nil and leaves NextOffset alone, so that the batch is fetched again.
func (d *Decoder) ReadBatch(data []byte) (rest []byte) {
	before := d.next
	batch, rest, err := kafka.CutBatch(data)
	switch {
	case err == nil:
		d.applyBatch(&batch)
	case errors.Is(err, kafka.ErrPartialBatch):
		return nil
	case errors.Is(err, kafka.ErrOldFormat):
		d.skipBatch(batch.BaseOffset, errUnknown)
	case errors.Is(err, kafka.ErrBatchLength): // these bytes are no header, so their offset means nothing either
		d.skipBatch(d.next, errBadBatch)
	default:
		d.skipBatch(batch.BaseOffset, errBadBatch)
	}

	if d.next > before && batch.Magic == kafka.BatchMagic {
		d.leaderEpoch = batch.LeaderEpoch
	}
	return rest
}

// skipBatch moves on by one offset, since a bad header cannot be trusted to say how many to skip.
// The same batch may therefore be fetched several times, but it is reported only once.
func (d *Decoder) skipBatch(baseOffset int64, reason error) {
	if baseOffset >= d.next {
		d.sink.Skipped(Skip{Offset: baseOffset, Reason: reason, MayHideCommit: true})
	}
	d.next = max(d.next, baseOffset) + 1
}

func (d *Decoder) applyBatch(batch *kafka.Batch) {
	if batch.LastOffset < d.next {
		return // it has been read already
	}
	if batch.MaxTimestamp >= d.reportFrom {
		d.StartReporting()
	}

	if err := d.readRecords(batch); err != nil {
		d.sink.Skipped(Skip{Offset: batch.BaseOffset, Reason: err, MayHideCommit: true})
	}
	d.lastCommit = lastCommit{}
	d.reportTouchedGroups()

	// Compaction leaves empty and thinned batches, so only the header says where a batch ends.
	d.next = batch.LastOffset + 1
}

func (d *Decoder) readRecords(batch *kafka.Batch) error {
	if batch.RecordCount <= 0 {
		return nil
	}
	data, err := batch.Records(&d.decompressed)
	if err != nil {
		return errBadBatch
	}
	r := record{producer: noProducer, isControl: batch.IsControl()}
	if batch.IsTransactional() || batch.IsControl() {
		r.producer = batch.ProducerID
	}

	var raw kmsg.Record
	for range batch.RecordCount {
		rest, ok := kafka.CutBareRecord(&raw, data)
		if !ok {
			return errBadBatch
		}
		data = rest

		r.offset = batch.BaseOffset + int64(raw.OffsetDelta)
		r.unixMilli = batch.Timestamp(&raw)
		r.key = raw.Key
		r.value = raw.Value
		if r.offset >= d.next { // a response may start before the offset that was asked for
			d.readRecord(&r)
		}
	}
	return nil
}
