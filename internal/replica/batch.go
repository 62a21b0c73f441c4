package replica

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
	"lagwatch/internal/store"
)

// Format 1: each record has the header lagwatch-format, and a key and value as the state file's.
const (
	format       = 1
	formatHeader = "lagwatch-format"
)

// Places in a record batch, in bytes, and its attributes.
const (
	lengthEnd, crcAt, crcEnd = 12, 17, 21
	codecBits, controlBit    = 0x07, 0x20
)

// errUnusable marks a topic that no retry will mend.
var errUnusable = errors.New("it has been left as it is")

// encodeBatch gives one batch, which a broker stores whole or not at all.
func encodeBatch(keys []store.Key, changes store.Changes, at time.Time) []byte {
	var records bytes.Buffer
	zip := compress.Gzip.Codec().NewWriter(&records)
	for i, key := range keys {
		r := kmsg.Record{OffsetDelta: int32(i), Value: changes[key], Headers: []kmsg.Header{{Key: formatHeader, Value: []byte(strconv.Itoa(format))}}}
		r.Key, _ = key.MarshalText()               // strings cannot fail
		r.Length = int32(len(r.AppendTo(nil)) - 1) // all but a length of 0
		_, _ = zip.Write(r.AppendTo(nil))          // nor can a buffer
	}
	_ = zip.Close()
	batch := (&kmsg.RecordBatch{
		Magic: 2, Attributes: int16(compress.Gzip), PartitionLeaderEpoch: -1, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		FirstTimestamp: at.UnixMilli(), MaxTimestamp: at.UnixMilli(), LastOffsetDelta: int32(len(keys) - 1), NumRecords: int32(len(keys)), Records: records.Bytes(),
	}).AppendTo(nil)
	binary.BigEndian.PutUint32(batch[lengthEnd-4:], uint32(len(batch)-lengthEnd))
	binary.BigEndian.PutUint32(batch[crcAt:], kafka.Checksum(batch))
	return batch
}

// decodeBatches calls each for the records from an offset on, and gives the offset after them.
// A fetch may end in part of a batch.
func decodeBatches(data []byte, from int64, each func(store.Key, []byte)) (next int64, err error) {
	for next = from; len(data) >= crcEnd; {
		size := lengthEnd + int(binary.BigEndian.Uint32(data[lengthEnd-4:]))
		if size > len(data) {
			break
		}
		var batch kmsg.RecordBatch
		if !kafka.ReadBatch(&batch, data[:size]) || batch.Magic != 2 {
			return next, fmt.Errorf("the batch at offset %d is corrupt", next)
		}
		if batch.Attributes&controlBit == 0 && batch.NumRecords > 0 {
			if err := decodeRecords(&batch, from, each); err != nil {
				return next, err
			}
		}
		next = max(next, batch.FirstOffset+int64(batch.LastOffsetDelta)+1)
		data = data[size:]
	}
	return next, nil
}

func decodeRecords(batch *kmsg.RecordBatch, from int64, each func(store.Key, []byte)) error {
	data, err := kafka.Decompress(batch.Attributes&codecBits, batch.Records, new([]byte))
	for err == nil && len(data) > 0 {
		var r kmsg.Record
		var key store.Key
		var ok bool
		data, ok = kafka.CutRecord(&r, data)
		if !ok {
			return fmt.Errorf("the batch at offset %d is corrupt", batch.FirstOffset)
		}
		offset, version := batch.FirstOffset+int64(r.OffsetDelta), 0
		if i := slices.IndexFunc(r.Headers, func(h kmsg.Header) bool { return h.Key == formatHeader }); i >= 0 {
			version, _ = strconv.Atoi(string(r.Headers[i].Value)) // 0 is no format
		}
		switch {
		case version > format:
			return fmt.Errorf("offset %d has format %d, from a newer lagwatch, and this one reads up to %d; %w, so upgrade", offset, version, format, errUnusable)
		case version < 1 || key.UnmarshalText(r.Key) != nil:
			return fmt.Errorf("offset %d is not lagwatch's; %w, so give --replica-group another name", offset, errUnusable)
		case offset >= from:
			each(key, bytes.Clone(r.Value))
		}
	}
	return err
}
