package groupslog

import (
	"slices"
	"unique"
)

// noCommit is the offset of a tombstone. Clients can also commit it, to the same effect.
const noCommit = -1

// commitState is what the log holds for one group on one partition.
type commitState struct {
	group     *groupState
	topic     unique.Handle[string] // thousands of groups can name one topic
	partition int32
	pending   int32 // commits in open transactions, which keep this state in memory

	offset    int64 // negative if the group has none here
	unixMilli int64
	logOffset int64 // of the record that last set or deleted the offset; -1 before any
}

func (c *commitState) isStored() bool { return c.offset > noCommit }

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

func (d *Decoder) applyCommit(group, topic []byte, partition int32, offset int64, r *record) (err error) {
	c := d.commitState(d.group(group), topic, partition)
	if c == nil {
		return nil
	}
	if r.producer >= 0 {
		err = d.transactions.hold(r.producer, pendingCommit{state: c, offset: offset, logOffset: r.offset})
	} else {
		d.store(c, offset, r.offset, r.unixMilli)
	}
	d.forgetIfUnused(c)
	return err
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

// commitState finds or adds a group's state for a partition. It returns nil for a topic that is filtered out.
func (d *Decoder) commitState(g *groupState, topic []byte, partition int32) *commitState {
	if i, found := g.searchCommits(topic, partition); found {
		return g.commits[i]
	}
	if !d.topicFilter.Passes(topic) {
		return nil
	}

	name := unique.Make(ValidText(topic))
	i, found := g.searchCommits([]byte(name.Value()), partition) // repairing the name may have changed it
	if !found {
		g.commits = slices.Insert(g.commits, i, &commitState{group: g, topic: name, partition: partition, offset: noCommit, logOffset: -1})
	}
	return g.commits[i]
}

// searchCommits returns where a partition is in g.commits, or where it would go. It runs for every
// commit, so it allocates nothing, and its first guess is right for a group that reads one whole topic.
func (g *groupState) searchCommits(topic []byte, partition int32) (index int, found bool) {
	low, high := 0, len(g.commits)
	guess := min(int(partition), high-1)
	for low < high {
		c := g.commits[guess]
		sameTopic := c.topic.Value() == string(topic)
		switch {
		case sameTopic && c.partition == partition:
			return guess, true
		case sameTopic && c.partition < partition, c.topic.Value() < string(topic):
			low = guess + 1
		default:
			high = guess
		}
		guess = (low + high) / 2
	}
	return low, false
}

// store applies a commit or a tombstone, unless a later record of the log has been applied already.
// That happens when a plain commit comes between a transactional one and its marker.
func (d *Decoder) store(c *commitState, offset, logOffset, unixMilli int64) {
	if logOffset < c.logOffset {
		return
	}
	wasStored := c.isStored()
	c.offset = offset
	c.logOffset = logOffset
	c.unixMilli = unixMilli

	switch {
	case c.isStored() && !wasStored:
		d.topics.Watch(c.topic.Value(), +1)
	case wasStored && !c.isStored():
		d.topics.Watch(c.topic.Value(), -1)
	}
	if c.isStored() || wasStored {
		d.reportCommit(c)
	}
}

func (d *Decoder) forgetIfUnused(c *commitState) {
	if c.isStored() || c.pending != 0 {
		return
	}
	g := c.group
	if i, found := g.searchCommits([]byte(c.topic.Value()), c.partition); found {
		g.commits = slices.Delete(g.commits, i, i+1)
	}
	d.touch(g)
}
