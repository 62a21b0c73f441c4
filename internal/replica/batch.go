package replica

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
	"lagwatch/internal/store"
)

// In format 1 of the state topic, each record has the header lagwatch-format, and the same key and
// value as in the state file.
const (
	format       = 1
	formatHeader = "lagwatch-format"
)

// errUnusable is wrapped by the errors about a state topic that no retry will mend.
var errUnusable = errors.New("it has been left as it is")

// encodeBatch puts the changes to some keys into one batch, which a broker stores whole or not at all.
func encodeBatch(keys []store.Key, changes store.Changes, at time.Time) []byte {
	var records bytes.Buffer
	zip := compress.Gzip.Codec().NewWriter(&records)
	for i, key := range keys {
		keyText, _ := key.MarshalText() // a key is only strings, so this cannot fail
		record := kafka.EncodeRecord(kmsg.Record{
			OffsetDelta: int32(i),
			Key:         keyText,
			Value:       changes[key],
			Headers:     []kmsg.Header{{Key: formatHeader, Value: []byte(strconv.Itoa(format))}},
		})
		_, _ = zip.Write(record) // writing to a buffer cannot fail
	}
	_ = zip.Close()

	return kafka.EncodeBatch(kmsg.RecordBatch{
		Attributes:           int16(compress.Gzip),
		PartitionLeaderEpoch: -1,
		ProducerID:           -1,
		ProducerEpoch:        -1,
		FirstSequence:        -1,
		FirstTimestamp:       at.UnixMilli(),
		MaxTimestamp:         at.UnixMilli(),
		LastOffsetDelta:      int32(len(keys) - 1),
		NumRecords:           int32(len(keys)),
		Records:              records.Bytes(),
	})
}

// decodeBatches visits the fetched records from an offset on, and returns the offset to fetch next.
func decodeBatches(data []byte, from int64, visit func(store.Key, []byte)) (next int64, err error) {
	next = from
	for {
		batch, rest, err := kafka.CutBatch(data)
		if errors.Is(err, kafka.ErrPartialBatch) {
			return next, nil
		}
		if err != nil {
			return next, corruptAt(next)
		}

		if !batch.IsControl() && batch.RecordCount > 0 {
			if err := decodeRecords(&batch, from, visit); err != nil {
				return next, err
			}
		}
		next = max(next, batch.LastOffset+1)
		data = rest
	}
}

func decodeRecords(batch *kafka.Batch, from int64, visit func(store.Key, []byte)) error {
	data, err := batch.Records(new([]byte))
	if err != nil {
		return err
	}
	for len(data) > 0 {
		var record kmsg.Record
		rest, ok := kafka.CutRecord(&record, data)
		if !ok {
			return corruptAt(batch.BaseOffset)
		}
		data = rest

		offset := batch.BaseOffset + int64(record.OffsetDelta)
		key, err := decodeKey(&record, offset)
		if err != nil {
			return err
		}
		if offset >= from {
			visit(key, bytes.Clone(record.Value))
		}
	}
	return nil
}

// decodeKey refuses a record that a newer lagwatch, or some other program, has written.
func decodeKey(record *kmsg.Record, offset int64) (key store.Key, err error) {
	version := formatOf(record)
	if version > format {
		return key, fmt.Errorf("offset %d has format %d, from a newer lagwatch, and this one reads up to %d; %w, so upgrade",
			offset, version, format, errUnusable)
	}
	if version < 1 || key.UnmarshalText(record.Key) != nil {
		return key, fmt.Errorf("offset %d is not lagwatch's; %w, so give --replica-group another name", offset, errUnusable)
	}
	return key, nil
}

// formatOf returns 0 for a record that names no format.
func formatOf(record *kmsg.Record) int {
	for _, header := range record.Headers {
		if header.Key == formatHeader {
			version, _ := strconv.Atoi(string(header.Value)) // 0 if it is no number
			return version
		}
	}
	return 0
}

func corruptAt(offset int64) error { return fmt.Errorf("the batch at offset %d is corrupt", offset) }
