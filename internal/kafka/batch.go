package kafka

import (
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum gives the CRC that belongs in a whole batch's header.
func Checksum(batch []byte) uint32 {
	const checksumTo = 21 // it covers everything from here
	return crc32.Checksum(batch[checksumTo:], castagnoli)
}

// ReadBatch reports whether raw is a batch with the right checksum.
func ReadBatch(batch *kmsg.RecordBatch, raw []byte) bool {
	return batch.ReadFrom(raw) == nil && Checksum(raw) == uint32(batch.CRC)
}

// CutRecord reads the first of a batch's records, which aliases data, and gives what follows it.
func CutRecord(r *kmsg.Record, data []byte) (rest []byte, ok bool) {
	length, n := kbin.Varint(data)
	if n <= 0 || length < 0 || int(length) > len(data)-n || r.ReadFrom(data[:n+int(length)]) != nil {
		return nil, false
	}
	return data[n+int(length):], true
}
