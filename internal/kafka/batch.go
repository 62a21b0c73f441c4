package kafka

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// The positions at which the fields of a record batch's header start, in bytes.
const (
	baseOffsetAt      = 0
	lengthAt          = 8
	leaderEpochAt     = 12 // the length counts the bytes from here on
	magicAt           = 16
	checksumAt        = 17
	attributesAt      = 21 // the checksum covers the bytes from here on
	lastOffsetDeltaAt = 23
	firstTimestampAt  = 27
	maxTimestampAt    = 35
	producerIDAt      = 43
	recordCountAt     = 57

	// BatchHeaderSize is where a batch's records start.
	BatchHeaderSize = 61
)

// BatchMagic is the message format of Kafka 0.11 and later, the only one that lagwatch reads.
const BatchMagic = 2

// The bits of a batch's attributes.
const (
	CodecBits        = 0x07
	LogAppendTimeBit = 0x08
	TransactionalBit = 0x10
	ControlBit       = 0x20
)

// The reasons for which [CutBatch] fails.
var (
	ErrPartialBatch = errors.New("the data ends before its batch does")
	ErrBatchLength  = errors.New("the batch's length is too small to be true")
	ErrOldFormat    = errors.New("the batch is in an unknown message format")
	ErrCorruptBatch = errors.New("the batch fails its checksum")
)

// A Batch is a record batch, the unit in which Kafka stores and sends records.
type Batch struct {
	BaseOffset  int64
	Size        int64 // in bytes, with the header
	LeaderEpoch int32
	Magic       int8

	Attributes     int16
	LastOffset     int64 // compaction may have removed the record there, or all of the batch's records
	FirstTimestamp int64 // Unix milliseconds
	MaxTimestamp   int64 // Unix milliseconds
	ProducerID     int64
	RecordCount    int32

	body []byte // the records, perhaps compressed
}

// IsTransactional reports whether the batch was written in a transaction.
func (b *Batch) IsTransactional() bool { return b.Attributes&TransactionalBit != 0 }

// IsControl reports whether the batch holds a marker, such as a transaction's commit, in place of data.
func (b *Batch) IsControl() bool { return b.Attributes&ControlBit != 0 }

// Timestamp returns the time of one of the batch's records, in Unix milliseconds.
func (b *Batch) Timestamp(r *kmsg.Record) int64 {
	if b.Attributes&LogAppendTimeBit != 0 {
		return b.MaxTimestamp
	}
	return b.FirstTimestamp + r.TimestampDelta64
}

// Records returns the batch's records, decompressed, for [CutRecord]. The result aliases either the
// batch or buf, which is grown as needed and can be reused.
func (b *Batch) Records(buf *[]byte) ([]byte, error) {
	return decompress(b.Attributes&CodecBits, b.body, buf)
}

// readPrefix reads the fields up to the magic byte, which is at the same place in every message format.
func (b *Batch) readPrefix(data []byte) {
	b.BaseOffset = int64(binary.BigEndian.Uint64(data[baseOffsetAt:]))
	b.Size = leaderEpochAt + int64(binary.BigEndian.Uint32(data[lengthAt:]))
	b.LeaderEpoch = int32(binary.BigEndian.Uint32(data[leaderEpochAt:]))
	b.Magic = int8(data[magicAt])
}

// readHeader reads the fields that follow the prefix.
func (b *Batch) readHeader(data []byte) {
	lastOffsetDelta := int32(binary.BigEndian.Uint32(data[lastOffsetDeltaAt:]))
	b.Attributes = int16(binary.BigEndian.Uint16(data[attributesAt:]))
	b.LastOffset = b.BaseOffset + int64(lastOffsetDelta)
	b.FirstTimestamp = int64(binary.BigEndian.Uint64(data[firstTimestampAt:]))
	b.MaxTimestamp = int64(binary.BigEndian.Uint64(data[maxTimestampAt:]))
	b.ProducerID = int64(binary.BigEndian.Uint64(data[producerIDAt:]))
	b.RecordCount = int32(binary.BigEndian.Uint32(data[recordCountAt:]))
}

// PeekBatch reads only the header of the first batch in data, so the records may be cut off. It checks
// neither the format nor the checksum, and fails only if the header itself is cut off.
func PeekBatch(data []byte) (batch Batch, rest []byte, ok bool) {
	if len(data) < BatchHeaderSize {
		return batch, nil, false
	}
	batch.readPrefix(data)
	batch.readHeader(data)
	return batch, data[min(batch.Size, int64(len(data))):], true
}

// CutBatch reads and checks the first batch in data, and returns the bytes that follow it.
//
// [ErrPartialBatch] is no fault, since a fetch may end anywhere. With any other error, the batch has
// only its fields up to Magic. After [ErrOldFormat] and [ErrCorruptBatch], reading can go on with rest.
func CutBatch(data []byte) (batch Batch, rest []byte, err error) {
	if len(data) <= magicAt {
		return batch, nil, ErrPartialBatch
	}
	batch.readPrefix(data)
	if batch.Size > int64(len(data)) {
		return batch, nil, ErrPartialBatch
	}
	if batch.Size <= magicAt {
		return batch, nil, ErrBatchLength
	}

	raw, rest := data[:batch.Size], data[batch.Size:]
	if batch.Magic != BatchMagic {
		return batch, rest, ErrOldFormat
	}
	if len(raw) < BatchHeaderSize || Checksum(raw) != binary.BigEndian.Uint32(raw[checksumAt:]) {
		return batch, rest, ErrCorruptBatch
	}
	batch.readHeader(raw)
	batch.body = raw[BatchHeaderSize:]
	return batch, rest, nil
}

// CutRecord reads the first record in data, and returns the bytes that follow it. The record aliases data.
func CutRecord(r *kmsg.Record, data []byte) (rest []byte, ok bool) {
	_, rest, ok = cutBytes(data)
	if !ok || r.ReadFrom(data[:len(data)-len(rest)]) != nil {
		return nil, false
	}
	return rest, true
}

// CutBareRecord is [CutRecord] without the headers, in half the time. A cold start calls it millions of times.
func CutBareRecord(r *kmsg.Record, data []byte) (rest []byte, ok bool) {
	body, rest, _ := cutBytes(data)
	if len(body) == 0 {
		return nil, false
	}
	r.TimestampDelta64, body = cutVarint(body[1:]) // after a byte of attributes, which Kafka does not use
	offsetDelta, body := cutVarint(body)
	r.OffsetDelta = int32(offsetDelta)
	r.Key, body, _ = cutBytes(body)
	r.Value, body, ok = cutBytes(body)
	if !ok || len(body) == 0 { // the count of its headers must follow
		return nil, false
	}
	return rest, true
}

// cutVarint gives no rest if the data is cut off, so that whatever is read next fails too.
func cutVarint(data []byte) (value int64, rest []byte) {
	value, size := binary.Varint(data)
	if size <= 0 {
		return 0, nil
	}
	return value, data[size:]
}

// cutBytes reads a length and so many bytes. A negative length stands for nil.
func cutBytes(data []byte) (field, rest []byte, ok bool) {
	length, rest := cutVarint(data)
	switch {
	case rest == nil || length > int64(len(rest)):
		return nil, nil, false
	case length < 0:
		return nil, rest, true
	default:
		return rest[:length:length], rest[length:], true
	}
}

// EncodeRecord serializes a record, and fills in its length.
func EncodeRecord(r kmsg.Record) []byte {
	r.Length = 0
	r.Length = int32(len(r.AppendTo(nil)) - 1) // the length does not count itself, and a 0 takes one byte
	return r.AppendTo(nil)
}

// EncodeBatch serializes a batch, and fills in its magic, length and checksum.
func EncodeBatch(batch kmsg.RecordBatch) []byte {
	batch.Magic = BatchMagic
	raw := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(raw[lengthAt:], uint32(len(raw)-leaderEpochAt))
	binary.BigEndian.PutUint32(raw[checksumAt:], Checksum(raw))
	return raw
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum returns the CRC that belongs in a whole batch's header.
func Checksum(batch []byte) uint32 { return crc32.Checksum(batch[attributesAt:], castagnoli) }
