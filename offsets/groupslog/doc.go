// Package groupslog decodes __consumer_offsets, the log in which Kafka's group coordinators keep each
// group's committed offsets and members. Bytes go in and plain values come out: it does no I/O and
// reads no clock.
//
// A [Decoder] follows one partition of that topic. Fetch from [Decoder.NextOffset], under
// read_uncommitted, and pass the bytes to [Decoder.ReadBatch]. The decoder keeps the same state as the
// coordinator does, and tells its [Sink] of each change. A record that it cannot read is skipped and
// reported, and never stops it.
//
// A record's key starts with its type. Its value is null in a tombstone, which deletes the key.
//
//	types 0 and 1   an offset commit                        commit.go
//	type 2          a group on the classic protocol         classic.go
//	types 3 to 23   a consumer, share or streams group      epochgroup.go, streams.go
//	control batch   the commit or abort of a transaction    transaction.go
//
// Where the topic cannot be read, groups are polled instead. Brokers then describe members in the same
// terms, so the helpers for a [Member] are exported too.
package groupslog
