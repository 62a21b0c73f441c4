package groupslog

// noCommit is the offset of a tombstone. Clients can also commit it, to the same effect.
const noCommit = -1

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
	return d.applyCommit(group, topic, partition, offset, r)
}

func (d *Decoder) applyCommit(group, topic []byte, partition int32, offset int64, r *record) error {
	g := d.group(group)
	name, passes := d.topicName(g, topic)
	if !passes {
		return nil
	}
	at := place{group: g, topic: name, partition: partition}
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
