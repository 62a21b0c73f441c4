package groupslog

// A Sink is told of each change that a [Decoder] reads, in the log's order.
type Sink interface {
	// Commit reports an offset that a group has stored. A commit in a transaction is reported when the
	// transaction commits.
	Commit(Commit)
	// CommitDeleted reports that a stored offset is gone. The Commit's Offset means nothing.
	CommitDeleted(Commit)
	// Group reports a group's whole membership, which replaces what was known.
	Group(Group)
	// GroupDeleted reports that nothing is left of a group: no offsets, and no record of its own.
	GroupDeleted(name string, unixMilli int64)
	// Skipped reports a record or a batch that could not be read.
	Skipped(Skip)
}

// A Commit is a group's position in one partition.
type Commit struct {
	Group     string
	Topic     string
	Partition int32
	Offset    int64 // the next offset that the group will read
	UnixMilli int64 // by the coordinator's clock, and not checked
}

// A Group is a group's membership at one time.
type Group struct {
	Name       string
	Generation int32 // a classic group's generation, or any other group's epoch
	Share      bool  // it is a share group, whose members hold partitions in common
	UnixMilli  int64 // by the coordinator's clock, and not checked

	// Members is valid only during the call, so a sink must copy the slice. The maps and slices
	// inside each member can be kept, but not changed.
	Members []Member
}

// A Skip is a record or a batch that the decoder passed over.
type Skip struct {
	Offset        int64 // in the log
	Reason        error
	MayHideCommit bool // it was a commit, or a batch that may have held one
}
