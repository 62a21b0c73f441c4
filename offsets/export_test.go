package offsets

import "github.com/twmb/franz-go/pkg/kmsg"

// These are for the tests that also need package recording, which imports this one.

var TenCommits = tenCommits

func DecodeLog(log []byte) []Event {
	d := offlineSource().newDecoder(0, 0)
	for len(log) > 0 {
		log = d.ReadBatch(log)
	}
	return d.events
}

// DecodeRecord decodes a record twice, and then its tombstone.
func DecodeRecord(key, value []byte) []Event {
	d := offlineSource().newDecoder(0, 0)
	r := kmsg.Record{Key: key, Value: value}
	readNext(d, batchOf(r, r))
	readNext(d, batchOf(kmsg.Record{Key: key}))
	return d.events
}
