package offsets

import (
	"encoding/binary"
	"errors"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

// Positions in a batch's header, and the bits of its attributes.
const (
	lengthAt  = 8
	lengthEnd = 12
	magicAt   = 16

	codecBits        = 0x07
	logAppendTimeBit = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)

var errBadBatch = errors.New("corrupt or oversized record batch")

// A record is one entry of the log. Its key and value alias a buffer that is reused.
type record struct {
	offset     int64
	millis     int64 // the coordinator's clock
	producer   int64 // -1 outside a transaction
	key, value []byte
}

// readBatch decodes the first batch of data and returns what follows it. A batch that
// is cut off returns nothing and leaves the position, so that it is fetched again.
func (d *decoder) readBatch(data []byte) (rest []byte) {
	if len(data) <= magicAt {
		return nil
	}
	base := int64(binary.BigEndian.Uint64(data))
	size := lengthEnd + int64(binary.BigEndian.Uint32(data[lengthAt:]))
	if size > int64(len(data)) {
		return nil
	}
	if size <= magicAt {
		d.skipBatch(d.next, errBadBatch)
		return nil
	}
	raw, rest := data[:size], data[size:]

	var batch kmsg.RecordBatch
	switch {
	case raw[magicAt] != 2:
		d.skipBatch(base, errUnknown)
	case !kafka.ReadBatch(&batch, raw):
		d.skipBatch(base, errBadBatch)
	case base+int64(batch.LastOffsetDelta) >= d.next:
		if batch.MaxTimestamp >= d.horizon {
			d.endOldHistory()
		}
		if err := d.readRecords(&batch); err != nil {
			d.missed = true
			d.skip(base, err)
		}
		d.publishGroups()
		// The cleaner leaves empty and thinned batches, so only the header says where one ends.
		d.next = base + int64(batch.LastOffsetDelta) + 1
	}
	return rest
}

// skipBatch steps one offset on, since a bad header cannot be trusted to say how many to skip.
func (d *decoder) skipBatch(base int64, why error) {
	if base >= d.next {
		d.missed = true
		d.skip(base, why)
	}
	d.next = max(d.next, base) + 1
}

func (d *decoder) readRecords(batch *kmsg.RecordBatch) error {
	if batch.NumRecords <= 0 {
		return nil
	}
	data, err := kafka.Decompress(batch.Attributes&codecBits, batch.Records, &d.inflated)
	if err != nil {
		return errBadBatch
	}
	var raw kmsg.Record
	for range batch.NumRecords {
		var ok bool
		data, ok = kafka.CutRecord(&raw, data)
		if !ok {
			return errBadBatch
		}

		r := record{
			offset:   batch.FirstOffset + int64(raw.OffsetDelta),
			millis:   batch.FirstTimestamp + raw.TimestampDelta64,
			producer: -1,
			key:      raw.Key,
			value:    raw.Value,
		}
		if r.offset < d.next {
			continue // a response may start before the offset that was asked for
		}
		if batch.Attributes&logAppendTimeBit != 0 {
			r.millis = batch.MaxTimestamp
		}
		if batch.Attributes&(transactionalBit|controlBit) != 0 {
			r.producer = batch.ProducerID
		}
		d.readRecord(&r, batch.Attributes&controlBit != 0)
	}
	return nil
}
