package groupslog

import (
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/kbin"
)

// The reasons for which a record is skipped.
var (
	errUnknown   = errors.New("unknown record type or version")
	errMalformed = errors.New("malformed record")
)

// fields reads a record's key or value. It remembers its first failure and returns zeros from then
// on, so that a caller checks only once, at the end.
type fields struct {
	kbin.Reader
	flexible bool // Kafka's newer encoding: lengths are varints, and every struct ends with tagged fields
}

func readFields(b []byte) fields { return fields{Reader: kbin.Reader{Src: b}} }

// version reads the version with which a value starts, and refuses any after newest.
func (f *fields) version(newest, firstFlexible int16) (int16, error) {
	version := f.Int16()
	if version < 0 || version > newest {
		return 0, errUnknown
	}
	f.flexible = version >= firstFlexible
	return version, f.err()
}

// err tolerates trailing bytes, which a later Kafka may add.
func (f *fields) err() error {
	if !f.Ok() {
		return errMalformed
	}
	return nil
}

// rawString reads a string without copying it. Null reads as empty.
func (f *fields) rawString() []byte {
	if f.flexible {
		return f.CompactNullableBytes()
	}
	if n := f.Int16(); n > 0 {
		return f.Span(int(n))
	}
	return nil
}

// text reads a string into a copy that is valid UTF-8.
func (f *fields) text() string { return ValidText(f.rawString()) }

// blob reads a field of bytes without copying it.
func (f *fields) blob() []byte {
	if f.flexible {
		return f.CompactNullableBytes()
	}
	return f.NullableBytes()
}

// arrayLength is bounded by the bytes that are left. Null reads as 0.
func (f *fields) arrayLength() int {
	if f.flexible {
		return int(max(0, f.CompactArrayLen()))
	}
	return int(max(0, f.ArrayLen()))
}

// array is for a range loop whose body reads one element. The loop ends early after a failure.
func (f *fields) array(yield func() bool) {
	for range f.arrayLength() {
		if !f.Ok() || !yield() {
			return
		}
	}
}

func (f *fields) texts() []string {
	var list []string
	for range f.array {
		list = append(list, f.text())
	}
	return list
}

// partitions leaves out negative numbers.
func (f *fields) partitions() []int32 {
	var list []int32
	for range f.array {
		if p := f.Int32(); p >= 0 {
			list = append(list, p)
		}
	}
	return list
}

func (f *fields) skipTags() {
	if !f.flexible {
		return
	}
	for range f.Uvarint() {
		if !f.Ok() {
			return
		}
		f.Uvarint() // the tag
		size := f.Uvarint()
		f.Span(int(size))
	}
}

// ValidText repairs UTF-8 as JSON would, so that a live run and its replay see the same name.
func ValidText(b []byte) string { return strings.ToValidUTF8(string(b), "\uFFFD") }
