package offsets

import (
	"bytes"
	"strconv"
)

// A quickLine reads a commit exactly as a [Writer] lays it out. Nearly every line of a
// recording is one, and encoding/json would be most of the cost of a replay.
type quickLine struct {
	rest []byte
	ok   bool

	line             eventLine // its strings are reused while they stay the same
	group            string
	partition, shard int32
	offset           int64
}

// commit gives nil for any other line. What it gives is valid until the next call.
func (q *quickLine) commit(text []byte) *eventLine {
	l := &q.line
	q.rest, q.ok = text, true
	l.Kind, l.Group, l.Partition, l.Offset, l.Shard = KindCommit.String(), &q.group, &q.partition, &q.offset, nil
	q.text(`{"at":"`, &l.At)
	q.text(`,"kind":"commit","group":"`, &q.group)
	q.text(`,"topic":"`, &l.Topic)
	q.partition, q.offset = int32(q.number(`,"partition":`, 32)), q.number(`,"offset":`, 64)
	if bytes.HasPrefix(q.rest, []byte(`,"shard":`)) {
		q.shard, l.Shard = int32(q.number(`,"shard":`, 32)), &q.shard
	}
	if bytes.HasPrefix(q.rest, []byte(`,"ts":"`)) {
		q.text(`,"ts":"`, &l.TS)
	} else {
		l.TS = ""
	}
	if !q.ok || string(q.rest) != "}" {
		return nil
	}
	return l
}

// field gives the bytes after a prefix, for as long as they fit.
func (q *quickLine) field(prefix string, fits func(byte) bool) []byte {
	if q.ok = q.ok && len(q.rest) >= len(prefix) && string(q.rest[:len(prefix)]) == prefix; !q.ok {
		return nil
	}
	end := len(prefix)
	for end < len(q.rest) && fits(q.rest[end]) {
		end++
	}
	value := q.rest[len(prefix):end]
	q.rest = q.rest[end:]
	return value
}

func (q *quickLine) text(prefix string, into *string) {
	value := q.field(prefix, func(c byte) bool { return c >= ' ' && c != '"' && c != '\\' })
	if q.field(`"`, func(byte) bool { return false }); string(value) != *into {
		*into = string(value)
	}
}

func (q *quickLine) number(prefix string, bits int) int64 {
	digits := q.field(prefix, func(c byte) bool { return '0' <= c && c <= '9' })
	if !q.ok {
		return 0
	}
	n, err := strconv.ParseInt(string(digits), 10, bits)
	q.ok = err == nil && (digits[0] != '0' || len(digits) == 1)
	return n
}
