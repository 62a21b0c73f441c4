package kafka

import (
	"bytes"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func FuzzABareRecordIsWhatKmsgReads(f *testing.F) {
	f.Add([]byte("key"), []byte("value"), false, int64(-5), int32(300), uint16(0))
	f.Add([]byte{}, []byte{}, true, int64(1<<40), int32(0), uint16(3))
	f.Fuzz(func(t *testing.T, key, value []byte, isTombstone bool, timestampDelta int64, offsetDelta int32, cut uint16) {
		if isTombstone {
			value = nil
		}
		data := EncodeRecord(kmsg.Record{
			Key: key, Value: value, TimestampDelta64: timestampDelta, OffsetDelta: offsetDelta, Headers: []kmsg.Header{{Key: "h"}},
		})
		var want, got kmsg.Record
		if _, ok := CutBareRecord(&got, data[:int(cut)%len(data)]); ok {
			t.Errorf("%d of %d bytes were enough", int(cut)%len(data), len(data))
		}
		CutBareRecord(&got, value) // any bytes at all must not panic

		data = append(data, "next"...)
		CutRecord(&want, data)
		rest, ok := CutBareRecord(&got, data)
		sameBytes := bytes.Equal(got.Key, want.Key) && bytes.Equal(got.Value, want.Value) && (got.Value == nil) == (want.Value == nil)
		if !ok || string(rest) != "next" || !sameBytes || got.TimestampDelta64 != want.TimestampDelta64 || got.OffsetDelta != want.OffsetDelta {
			t.Errorf("got %+v and %q, want %+v", got, rest, want)
		}
	})
}
