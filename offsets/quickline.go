package offsets

import (
	"bytes"
	"slices"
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
	q.rest = text
	q.ok = true
	l.Kind = KindCommit.String()
	l.Group = &q.group
	l.Partition = &q.partition
	l.Offset = &q.offset
	l.Shard = nil
	q.text(`{"at":"`, &l.At)
	q.text(`,"kind":"commit","group":"`, &q.group)
	q.text(`,"topic":"`, &l.Topic)
	q.partition, q.offset = int32(q.number(`,"partition":`, 9)), q.number(`,"offset":`, 18)
	if bytes.HasPrefix(q.rest, []byte(`,"shard":`)) {
		q.shard, l.Shard = int32(q.number(`,"shard":`, 9)), &q.shard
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

func (q *quickLine) skip(prefix string) bool {
	q.ok = q.ok && len(q.rest) >= len(prefix) && string(q.rest[:len(prefix)]) == prefix
	if q.ok {
		q.rest = q.rest[len(prefix):]
	}
	return q.ok
}

// text keeps only what needs no unescaping, so text that is the same as before needs no check.
func (q *quickLine) text(prefix string, into *string) {
	q.skip(prefix)
	end := bytes.IndexByte(q.rest, '"')
	q.ok = q.ok && end >= 0
	if !q.ok {
		return
	}
	value := q.rest[:end]
	q.rest = q.rest[end+1:]
	if string(value) != *into {
		q.ok = !slices.ContainsFunc(value, func(c byte) bool { return c < ' ' || c == '\\' })
		if q.ok {
			*into = string(value)
		}
	}
}

// number takes up to so many digits, which its type can always hold.
func (q *quickLine) number(prefix string, most int) (n int64) {
	digits := 0
	for q.skip(prefix); digits < len(q.rest) && q.rest[digits]-'0' <= 9; digits++ {
		n = 10*n + int64(q.rest[digits]-'0')
	}
	q.ok = q.ok && digits > 0 && digits <= most && (q.rest[0] != '0' || digits == 1)
	q.rest = q.rest[digits:]
	return n
}
