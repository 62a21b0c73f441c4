package offsets

import (
	"cmp"
	"maps"
	"slices"
	"unique"
)

type topicPartition struct {
	topic     string
	partition int32
}

func (a topicPartition) compare(b topicPartition) int {
	return cmp.Or(cmp.Compare(a.topic, b.topic), cmp.Compare(a.partition, b.partition))
}

func sortedPartitions[V any](m map[topicPartition]V) []topicPartition {
	return slices.SortedFunc(maps.Keys(m), topicPartition.compare)
}

// commitState is what the log holds for one group on one partition.
type commitState struct {
	topicPartition
	group     *groupState
	offset    int64
	millis    int64
	logOffset int64 // of the record that last set or deleted it; -1 before any
	pending   int32 // commits to it in open transactions, which keep it in memory
	stored    bool
}

// noCommit is the offset of a tombstone. Clients can also commit it, to the same effect.
const noCommit = -1

// decodeCommitValue reads the offset from a commit of any value version. The rest is
// read only to tell a whole record from a broken one.
func decodeCommitValue(b []byte) (int64, error) {
	value := readFields(b)
	version, err := value.open(4, 4)
	if err != nil {
		return 0, err
	}
	offset := value.Int64()
	if version >= 3 {
		value.Int32() // leader epoch
	}
	value.raw()   // metadata
	value.Int64() // commit time, which old clients could set: the record's time is used
	if version == 1 {
		value.Int64() // expiry time
	}
	value.skipTags()
	return offset, value.err()
}

func (d *decoder) readCommit(group []byte, key *fields, r *record) error {
	topic, partition := key.raw(), key.Int32()
	if key.err() != nil || partition < 0 || len(topic) == 0 {
		return errMalformed
	}
	offset := int64(noCommit)
	if r.value != nil {
		var err error
		offset, err = decodeCommitValue(r.value)
		if err != nil {
			return err
		}
	}

	g := d.group(group)
	c := g.lookUp(topic, partition)
	if c == nil {
		if !d.topicFilter.passes(topic) {
			return nil
		}
		c = g.commit(topic, partition)
	}
	var err error
	if r.producer >= 0 {
		err = d.txns.hold(r.producer, pendingCommit{c, offset, r.offset})
	} else {
		d.store(c, offset, r.offset, r.millis)
	}
	d.forgetIfUnused(c)
	return err
}

// lookUp allocates nothing. It starts where the partition is in a group that has all of one topic.
func (g *groupState) lookUp(topic []byte, partition int32) *commitState {
	for low, high, i := 0, len(g.commits), min(int(partition), len(g.commits)-1); low < high; i = (low + high) / 2 {
		switch c := g.commits[i]; {
		case c.partition == partition && c.topic == string(topic):
			return c
		case c.topic < string(topic) || (c.topic == string(topic) && c.partition < partition):
			low = i + 1
		default:
			high = i
		}
	}
	return nil
}

func (g *groupState) find(tp topicPartition) (int, bool) {
	return slices.BinarySearchFunc(g.commits, tp, func(c *commitState, tp topicPartition) int { return c.compare(tp) })
}

func (g *groupState) commit(topic []byte, partition int32) *commitState {
	// Thousands of groups can name one topic, so they share the string.
	tp := topicPartition{unique.Make(validText(topic)).Value(), partition}
	i, found := g.find(tp)
	if !found {
		g.commits = slices.Insert(g.commits, i, &commitState{topicPartition: tp, group: g, logOffset: -1})
	}
	return g.commits[i]
}

// store applies a commit or a tombstone, unless a later record of the log got there first.
func (d *decoder) store(c *commitState, offset, logOffset, millis int64) {
	if logOffset < c.logOffset {
		return
	}
	was := c.stored
	c.offset, c.logOffset, c.millis, c.stored = offset, logOffset, millis, offset > noCommit
	switch {
	case c.stored:
		if !was {
			d.topics.watch(c.topic, +1)
		}
		d.emitCommit(c)
	case was:
		d.topics.watch(c.topic, -1)
		d.emit(c.group, millis, Event{Kind: KindCommitDeleted, Topic: c.topic, Partition: c.partition})
	}
}

func (d *decoder) emitCommit(c *commitState) {
	d.emit(c.group, c.millis, Event{Kind: KindCommit, Topic: c.topic, Partition: c.partition, Offset: c.offset})
}

func (d *decoder) forgetIfUnused(c *commitState) {
	if !c.stored && c.pending == 0 {
		if i, found := c.group.find(c.topicPartition); found {
			c.group.commits = slices.Delete(c.group.commits, i, i+1)
		}
		d.touch(c.group)
	}
}
