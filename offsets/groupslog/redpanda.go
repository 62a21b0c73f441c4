package groupslog

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kbin"
)

// Redpanda writes plain commits as Kafka does, but the commits of a transaction as one control record in a layout of
// its own. Its key is a byte for the kind, and then the producer id. Its numbers are little-endian.
const (
	redpandaKeySize = 9 // Kafka's control records have a key of 4 bytes

	redpandaPrepare = 14 // holds the commits
	redpandaCommit  = 15
	redpandaAbort   = 16
)

func isRedpandaCommits(r *record) bool {
	return len(r.key) == redpandaKeySize && r.key[0] == redpandaPrepare
}

// readRedpandaControl ignores the kinds that say nothing of offsets, such as the fence that begins a transaction.
func (d *Decoder) readRedpandaControl(r *record) error {
	switch kind := r.key[0]; kind {
	case redpandaPrepare:
		return d.readRedpandaCommits(r)
	case redpandaCommit, redpandaAbort:
		d.endTransaction(r, kind == redpandaCommit)
	}
	return nil
}

// readRedpandaCommits applies nothing of a record that it cannot read to its last byte, since the layout is not a public one.
func (d *Decoder) readRedpandaCommits(r *record) error {
	type commit struct {
		topic     []byte
		partition int32
		offset    int64
	}
	value := littleEndian{kbin.Reader{Src: r.value}}
	if version := value.Int8(); version != 0 {
		return errUnknown
	}
	group := value.rawString()
	value.Span(8 + 2 + 8) // the producer's id and epoch, and the transaction's number

	var commits []commit
	for count := value.int32(); count > 0 && value.Ok(); count-- {
		c := commit{topic: value.rawString(), partition: value.int32(), offset: value.int64()}
		value.int32() // leader epoch
		if hasMetadata := value.Bool(); hasMetadata {
			value.rawString()
		}
		if c.partition < 0 || len(c.topic) == 0 {
			return errMalformed
		}
		commits = append(commits, c)
	}
	if !value.Ok() || len(value.Src) > 0 || r.producer < 0 {
		return errMalformed
	}

	if !d.wantsGroup(group) {
		return nil
	}
	for _, c := range commits {
		at, passes := d.placeOf(group, c.topic, c.partition)
		if !passes {
			continue
		}
		if err := d.applyCommit(at, c.offset, r); err != nil {
			return err
		}
	}
	return nil
}

// littleEndian reads zeros after its first failure, as fields does.
type littleEndian struct{ kbin.Reader }

func (l *littleEndian) int32() int32 {
	if b := l.Span(4); b != nil {
		return int32(binary.LittleEndian.Uint32(b))
	}
	return 0
}

func (l *littleEndian) int64() int64 {
	if b := l.Span(8); b != nil {
		return int64(binary.LittleEndian.Uint64(b))
	}
	return 0
}

func (l *littleEndian) rawString() []byte { return l.Span(int(l.int32())) }
