package cure

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
	"lagwatch/internal/text/human"
)

func TestFormats(t *testing.T) {
	for data, want := range map[string]Format{
		"":                                 Text,
		"17":                               Text,
		"größe\n\tzwei":                    Text,
		`{"a": [1]}`:                       JSON,
		`{"a": `:                           Text,
		"\x00\x00\x01\x86\xa1\x02":         SchemaRegistry,
		"\x00\x00\x00\x00\x00\x02":         Binary,
		"\x00\x00\x01\x8d\x00\x00\x00\x07": Binary, // a time, as a long
		"\xff":                             Binary,
		"\u009b2J":                         Binary,
	} {
		if got := Data(data).Format(); got != want {
			t.Errorf("%q is %s, want %s", data, got, want)
		}
	}
}

func TestTheFileOfSkippedRecordsKeepsItsFormat(t *testing.T) {
	record := recordOf(kafka.TopicPartition{Topic: "orders", Partition: 3}, 42, 1769828400000, &kmsg.Record{
		Value: []byte("\x00\x00\x00\x00\x07\x02"), Headers: []kmsg.Header{{Key: "from", Value: []byte("shop")}},
	}, true)
	got, _ := json.Marshal(record)
	want, err := os.ReadFile("testdata/skipped-1.jsonl")
	if err != nil || !bytes.Equal(got, bytes.TrimSpace(want)) {
		t.Errorf("%v: %s", err, got)
	}
}

func FuzzJSONKeepsEveryByteAndCannotActOnATerminal(f *testing.F) {
	for _, seed := range []string{"", "text\n", "\x1b[2J", "\u202e", "\x7f", "\x00\x00\x00\x00\x01", "\xc3"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		encoded, err := json.Marshal(Data(data))
		var decoded struct {
			Text   string
			Base64 []byte
		}
		if err != nil || json.Unmarshal(encoded, &decoded) != nil || decoded.Text+string(decoded.Base64) != string(data) {
			t.Errorf("%q became %s: %v", data, encoded, err)
		}
		if human.Printable(string(encoded)) != string(encoded) {
			t.Errorf("%q", encoded)
		}
	})
}

func FuzzAFetchGivesNoRecordFromBeforeItsOffset(f *testing.F) {
	record := kafka.EncodeRecord(kmsg.Record{OffsetDelta: 1, Value: []byte("x")})
	f.Add(record, int16(0), int64(1))
	f.Add(record[:3], int16(1), int64(0))
	f.Fuzz(func(t *testing.T, records []byte, attributes int16, from int64) {
		batch := kafka.EncodeBatch(kmsg.RecordBatch{Attributes: attributes, LastOffsetDelta: 1, NumRecords: 1, Records: records})
		next, _ := eachRecord(kafka.TopicPartition{}, &kmsg.FetchResponseTopicPartition{RecordBatches: batch}, from, func(r Record, err error) bool {
			if err == nil && r.Offset < from {
				t.Errorf("offset %d from %d", r.Offset, from)
			}
			return err == nil
		})
		if next < from {
			t.Errorf("it goes back from %d to %d", from, next)
		}
	})
}
