package cure

import (
	"encoding/binary"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
	"lagwatch/internal/text/human"
)

// A Record is all that Kafka holds at one offset. Files of skipped records hold it as JSON, so no tag in it may change.
type Record struct {
	Topic     string   `json:"topic"`
	Partition int32    `json:"partition"`
	Offset    int64    `json:"offset"`
	UnixMilli int64    `json:"timestamp"` // as its producer gave it, so it can be any number
	Key       Data     `json:"key"`
	Headers   []Header `json:"headers"`
	Value     Data     `json:"value"`
	IsAborted bool     `json:"aborted,omitempty"` // its transaction was, so a read_committed consumer never gets it
}

// A Header is one of a record's.
type Header struct {
	Key   Data `json:"key"`
	Value Data `json:"value"`
}

func recordOf(tp kafka.TopicPartition, offset, unixMilli int64, r *kmsg.Record, isAborted bool) Record {
	record := Record{
		Topic: tp.Topic, Partition: tp.Partition, Offset: offset, UnixMilli: unixMilli,
		Key: r.Key, Headers: []Header{}, Value: r.Value, IsAborted: isAborted,
	}
	for _, h := range r.Headers {
		record.Headers = append(record.Headers, Header{Key: Data(h.Key), Value: h.Value})
	}
	return record
}

// Data is a key or a value. It is nil for null.
type Data []byte

// A Format is what some data looks like.
type Format string

// The formats.
const (
	Null           Format = "null"
	JSON           Format = "json"
	Text           Format = "text" // UTF-8 that cannot act on a terminal, but for line ends and tabs
	SchemaRegistry Format = "schema_registry"
	Binary         Format = "binary"
)

var withoutLayout = strings.NewReplacer("\n", "", "\r", "", "\t", "")

// Format judges by the bytes alone.
func (d Data) Format() Format {
	switch text := withoutLayout.Replace(string(d)); {
	case d == nil:
		return Null
	case d.SchemaID() != 0:
		return SchemaRegistry
	case !utf8.Valid(d) || human.Printable(text) != text:
		return Binary
	case json.Valid(d) && strings.ContainsAny(text, "{["):
		return JSON
	default:
		return Text
	}
}

// SchemaID is 0 unless the data is in Schema Registry's format: a zero byte, and then the id in four.
func (d Data) SchemaID() uint32 {
	const (
		prefixSize = 5
		longSize   = 8       // a small number in eight bytes starts in the same way
		greatestID = 1 << 24 // a registry counts up from 1, or from 100,001
	)
	if len(d) < prefixSize || len(d) == longSize || d[0] != 0 {
		return 0
	}
	if id := binary.BigEndian.Uint32(d[1:]); id < greatestID {
		return id
	}
	return 0
}

// MarshalJSON keeps every byte: as text if the data is that, and otherwise in base64.
func (d Data) MarshalJSON() ([]byte, error) {
	described := struct {
		Format   Format  `json:"format"`
		SchemaID uint32  `json:"schema_id,omitempty"`
		Text     *string `json:"text,omitempty"`
		Base64   []byte  `json:"base64,omitempty"`
	}{Format: d.Format(), SchemaID: d.SchemaID()}
	if described.Format == Text || described.Format == JSON {
		described.Text = new(string(d))
	} else {
		described.Base64 = d
	}
	return json.Marshal(described)
}
