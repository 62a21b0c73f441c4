package groupslog

import (
	"bytes"
	"encoding/binary"
)

// noCommit is the offset of a tombstone. Clients can also commit it, to the same effect.
const noCommit = -1

// A commit's key ends with its partition. Its value begins with its version and its offset, and from version 3 a leader epoch.
const (
	partitionBytes = 4
	offsetAt       = 2
	afterOffset    = offsetAt + 8
	afterEpoch     = afterOffset + 4
)

// lastCommit is the commit that was last read in the present batch. Its key and value alias the batch.
type lastCommit struct {
	key, value []byte
	place      place
}

// isRepeatedBy reports whether a record differs from the commit only in its partition, offset and leader epoch.
// A group commits its partitions together, so that is true of most, and they need not be parsed.
func (c *lastCommit) isRepeatedBy(r *record) bool {
	if len(r.key) != len(c.key) || len(r.value) != len(c.value) || len(c.value) < afterEpoch {
		return false
	}
	version, rest := binary.BigEndian.Uint16(c.value), afterOffset
	if version >= 3 {
		rest = afterEpoch
	}
	name := len(c.key) - partitionBytes
	return binary.BigEndian.Uint16(r.value) == version && bytes.Equal(r.key[:name], c.key[:name]) && bytes.Equal(r.value[rest:], c.value[rest:])
}

// readRepeatedCommit is for a record that repeats the last commit.
func (d *Decoder) readRepeatedCommit(r *record) error {
	at := d.lastCommit.place
	at.partition = int32(binary.BigEndian.Uint32(r.key[len(r.key)-partitionBytes:]))
	if at.partition < 0 {
		return errMalformed
	}
	return d.applyCommit(at, int64(binary.BigEndian.Uint64(r.value[offsetAt:])), r)
}

// readCommit takes a key that has been read up to the group.
func (d *Decoder) readCommit(group []byte, key *fields, r *record) error {
	topic := key.rawString()
	partition := key.Int32()
	if key.err() != nil || partition < 0 || len(topic) == 0 {
		return errMalformed
	}
	offset, err := decodeCommitValue(r.value)
	if err != nil {
		return err
	}
	at, passes := d.placeOf(group, topic, partition)
	if !passes {
		return nil
	}
	if len(key.Src) == 0 { // otherwise a later Kafka has added to the key
		d.lastCommit = lastCommit{key: r.key, value: r.value, place: at}
	}
	return d.applyCommit(at, offset, r)
}

func (d *Decoder) applyCommit(at place, offset int64, r *record) error {
	if r.producer >= 0 {
		return d.transactions.hold(r.producer, pendingCommit{place: at, offset: offset, logOffset: r.offset})
	}
	if d.transactions.admit(at, r.offset) {
		d.store(at, offset, r.unixMilli)
	}
	return nil
}

// decodeCommitValue reads the offset from a commit of any version. The other fields are read only to
// tell a whole record from a broken one.
func decodeCommitValue(b []byte) (int64, error) {
	if b == nil {
		return noCommit, nil
	}
	const newest, firstFlexible = 4, 4
	value := readFields(b)
	version, err := value.version(newest, firstFlexible)
	if err != nil {
		return 0, err
	}

	offset := value.Int64()
	if version >= 3 {
		value.Int32() // leader epoch
	}
	value.rawString() // metadata
	value.Int64()     // commit time, which old clients could set, so the record's time is used instead
	if version == 1 {
		value.Int64() // expiry time
	}
	value.skipTags()
	return offset, value.err()
}
