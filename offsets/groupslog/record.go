package groupslog

// The record types, with which keys start. epochRecordTypes has the others that are read.
const (
	typeCommitV0     = 0
	typeCommit       = 1
	typeClassicGroup = 2

	lastKnownType = 23
)

// noProducer is the producer of a record outside any transaction.
const noProducer = -1

// A record is one entry of the log. Its key and value alias a buffer that is reused.
type record struct {
	offset    int64
	unixMilli int64 // by the coordinator's clock
	producer  int64
	isControl bool
	key       []byte
	value     []byte // nil in a tombstone
}

func (d *Decoder) readRecord(r *record) {
	d.recordCount++

	var isCommit bool
	var err error
	switch {
	case r.isControl: // this test comes first, because a marker's key starts like a commit's
		err = d.readMarker(r)
		isCommit = isRedpandaCommits(r)
	case d.lastCommit.isRepeatedBy(r):
		isCommit, err = true, d.readRepeatedCommit(r)
	default:
		isCommit, err = d.readGroupRecord(r)
	}
	if err != nil {
		d.sink.Skipped(Skip{Offset: r.offset, Reason: err, MayHideCommit: isCommit})
	}
}

// readGroupRecord reads the type and the group with which every key starts, and hands on the rest by type.
func (d *Decoder) readGroupRecord(r *record) (isCommit bool, err error) {
	key := readFields(r.key)
	recordType := key.Int16()
	if recordType < 0 || recordType > lastKnownType {
		return false, errUnknown
	}
	group := key.rawString()
	if err := key.err(); err != nil {
		return false, err
	}
	if !d.wantsGroup(group) {
		return false, nil
	}

	switch recordType {
	case typeCommitV0, typeCommit:
		return true, d.readCommit(group, &key, r)
	case typeClassicGroup:
		return false, d.readClassicGroup(group, r)
	}
	if meaning, isRead := epochRecordTypes[recordType]; isRead {
		return false, d.readEpochRecord(meaning, group, &key, r)
	}
	return false, nil
}

// wantsGroup runs the filter's patterns only on a group that has not passed them already.
func (d *Decoder) wantsGroup(key []byte) bool {
	return d.groupFilter.PassesAll() || d.groups[string(key)] != nil || d.groupFilter.Passes(key)
}
