package offsets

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

// fields reads a record's key or value. It remembers its first failure and gives
// zeros from then on, so that a decoder checks once, at the end.
type fields struct {
	kbin.Reader
	flexible bool // lengths are varints, and every struct ends with tags
}

func readFields(b []byte) fields { return fields{Reader: kbin.Reader{Src: b}} }

// raw reads a string without copying it. Null reads as empty.
func (f *fields) raw() []byte {
	if f.flexible {
		return f.CompactNullableBytes()
	}
	if n := f.Int16(); n > 0 {
		return f.Span(int(n))
	}
	return nil
}

func (f *fields) text() string { return validText(f.raw()) }

func (f *fields) blob() []byte {
	if f.flexible {
		return f.CompactNullableBytes()
	}
	return f.NullableBytes()
}

// count reads an array's length, which kbin bounds by the bytes left. Null reads as 0.
func (f *fields) count() int {
	if f.flexible {
		return int(max(0, f.CompactArrayLen()))
	}
	return int(max(0, f.ArrayLen()))
}

func (f *fields) texts() []string {
	var list []string
	for n := f.count(); n > 0 && f.Ok(); n-- {
		list = append(list, f.text())
	}
	return list
}

func (f *fields) partitions() []int32 {
	var list []int32
	for n := f.count(); n > 0 && f.Ok(); n-- {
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
	for n := f.Uvarint(); n > 0 && f.Ok(); n-- {
		f.Uvarint()
		f.Span(int(f.Uvarint()))
	}
}

// open reads a value's version, and refuses one that is newer than the decoder.
func (f *fields) open(newest, firstFlexible int16) (int16, error) {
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

// validText repairs UTF-8 as JSON would, so that a live run and its replay see one name.
func validText(b []byte) string { return strings.ToValidUTF8(string(b), "\uFFFD") }
