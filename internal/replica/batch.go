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
	"lagwatch/internal/storage/store"
)

// In format 1 of the state topic, each record has the header lagwatch-format, and the same key and
// value as in the state file. It may have the header lagwatch-stamp too, which earlier releases ignore.
const (
	format       = 1
	formatHeader = "lagwatch-format"
	stampHeader  = "lagwatch-stamp"
)

// An entry is one record of the state topic.
type entry struct {
	key   store.Key
	value []byte
	stamp stamp
}

// errUnusable is wrapped by the errors about a state topic that no retry will mend.
var errUnusable = errors.New("it has been left as it is")

// encodeBatch puts some entries into one batch, which a broker stores whole or not at all.
func encodeBatch(entries []entry, at time.Time) []byte {
	var records bytes.Buffer
	zip := compress.Gzip.Codec().NewWriter(&records)
	for i, e := range entries {
		keyText, _ := e.key.MarshalText() // a key is only strings, so this cannot fail
		headers := []kmsg.Header{{Key: formatHeader, Value: []byte(strconv.Itoa(format))}}
		if e.stamp != (stamp{}) {
			headers = append(headers, kmsg.Header{Key: stampHeader, Value: []byte(e.stamp.String())})
		}
		record := kafka.EncodeRecord(kmsg.Record{OffsetDelta: int32(i), Key: keyText, Value: e.value, Headers: headers})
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
		LastOffsetDelta:      int32(len(entries) - 1),
		NumRecords:           int32(len(entries)),
		Records:              records.Bytes(),
	})
}

// decodeBatches visits the fetched records from an offset on, and returns the offset to fetch next.
func decodeBatches(data []byte, from int64, visit func(entry)) (next int64, err error) {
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

func decodeRecords(batch *kafka.Batch, from int64, visit func(entry)) error {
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
			visit(entry{key, bytes.Clone(record.Value), parseStamp(headerOf(&record, stampHeader))})
		}
	}
	return nil
}

// decodeKey refuses a record that a newer lagwatch, or some other program, has written.
func decodeKey(record *kmsg.Record, offset int64) (key store.Key, err error) {
	version, _ := strconv.Atoi(string(headerOf(record, formatHeader))) // 0 if it is missing, or no number
	if version > format {
		return key, fmt.Errorf("offset %d has format %d, from a newer lagwatch, and this one reads up to %d; %w, so upgrade",
			offset, version, format, errUnusable)
	}
	if version < 1 || key.UnmarshalText(record.Key) != nil {
		return key, fmt.Errorf("offset %d is not lagwatch's; %w, so give --replica-group another name", offset, errUnusable)
	}
	return key, nil
}

func headerOf(record *kmsg.Record, name string) []byte {
	for _, header := range record.Headers {
		if header.Key == name {
			return header.Value
		}
	}
	return nil
}

func corruptAt(offset int64) error { return fmt.Errorf("the batch at offset %d is corrupt", offset) }
