package recording

import (
	"bytes"
	"slices"

	"lagwatch/offsets"
)

// The most digits that an integer of each size can always hold.
const (
	int32Digits = 9
	int64Digits = 18
)

// A quickLine parses a commit, or watermarks, spelled exactly as a [Writer] spells them. Nearly every line of a
// recording is one of those, and encoding/json would be most of the cost of a replay.
type quickLine struct {
	rest []byte // of the text being parsed
	ok   bool   // the text has matched so far

	line eventLine // its strings are reused while they stay the same

	// The fields of line point to these.
	group     string
	partition int32
	shard     int32
	offset    int64

	marks  eventLine // a line of watermarks, whose partitions point into values
	values []offsets.Watermark
	leader int32
}

// commit returns nil for any other line. Its result is valid until the next call.
func (q *quickLine) commit(text []byte) *eventLine {
	q.rest = text
	q.ok = true

	line := &q.line
	line.Kind = offsets.KindCommit.String()
	line.Group = &q.group
	line.Partition = &q.partition
	line.Offset = &q.offset
	line.Shard = nil

	q.readString(`{"at":"`, &line.At)
	q.readString(`,"kind":"commit","group":"`, &q.group)
	q.readString(`,"topic":"`, &line.Topic)
	q.partition = int32(q.readNumber(`,"partition":`, int32Digits))
	q.offset = q.readNumber(`,"offset":`, int64Digits)
	if q.startsWith(`,"shard":`) {
		q.shard = int32(q.readNumber(`,"shard":`, int32Digits))
		line.Shard = &q.shard
	}
	q.readOptionalString(`,"ts":"`, &line.TS)

	if !q.ok || string(q.rest) != "}" {
		return nil
	}
	return line
}

// watermarks is commit for the watermarks of a poll or a scrape, unless a transaction is open.
func (q *quickLine) watermarks(text []byte) *eventLine {
	q.rest = text
	q.ok = true
	line := &q.marks
	line.Kind = offsets.KindWatermarks.String()
	q.readString(`{"at":"`, &line.At)
	q.readString(`,"kind":"watermarks","topic":"`, &line.Topic)

	q.values = q.values[:0]
	for opening := `,"partitions":[{"partition":`; q.ok && q.startsWith(opening); opening = `},{"partition":` {
		w := offsets.Watermark{Partition: int32(q.readNumber(opening, int32Digits))}
		w.Start = q.readNumber(`,"start":`, int64Digits)
		w.End = q.readNumber(`,"end":`, int64Digits)
		w.Stable = w.End
		q.values = append(q.values, w)
	}
	q.skip("}]")
	line.Leader = nil
	if q.startsWith(`,"leader":`) {
		q.leader = int32(q.readNumber(`,"leader":`, int32Digits))
		line.Leader = &q.leader
	}
	q.readOptionalString(`,"asked":"`, &line.Asked)
	q.readOptionalString(`,"ts":"`, &line.TS)

	if !q.ok || len(q.values) == 0 || string(q.rest) != "}" {
		return nil
	}
	line.Partitions = appendWatermarkLines(line.Partitions[:0], q.values)
	return line
}

func (q *quickLine) startsWith(prefix string) bool {
	return len(q.rest) >= len(prefix) && string(q.rest[:len(prefix)]) == prefix
}

// skip moves past a prefix that must be there.
func (q *quickLine) skip(prefix string) {
	if !q.ok || !q.startsWith(prefix) {
		q.ok = false
		return
	}
	q.rest = q.rest[len(prefix):]
}

// readString takes only a string that needs no unescaping.
func (q *quickLine) readString(prefix string, into *string) {
	q.skip(prefix)
	end := bytes.IndexByte(q.rest, '"')
	if !q.ok || end < 0 {
		q.ok = false
		return
	}
	value := q.rest[:end]
	q.rest = q.rest[end+1:]

	if string(value) == *into {
		return // it was checked when it was stored
	}
	if slices.ContainsFunc(value, func(c byte) bool { return c < ' ' || c == '\\' }) {
		q.ok = false
		return
	}
	*into = string(value)
}

func (q *quickLine) readOptionalString(prefix string, into *string) {
	if q.startsWith(prefix) {
		q.readString(prefix, into)
	} else {
		*into = ""
	}
}

// readNumber takes only a number of 0 or more.
func (q *quickLine) readNumber(prefix string, maxDigits int) (n int64) {
	q.skip(prefix)
	digits := 0
	for _, c := range q.rest {
		if c < '0' || c > '9' {
			break
		}
		n = 10*n + int64(c-'0')
		digits++
	}

	hasLeadingZero := digits > 1 && q.rest[0] == '0' // which JSON forbids
	if digits == 0 || digits > maxDigits || hasLeadingZero {
		q.ok = false
	}
	q.rest = q.rest[digits:]
	return n
}
