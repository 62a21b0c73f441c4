package offsets

import (
	"maps"
	"slices"
	"time"
)

// The record types of __consumer_offsets that lagwatch reads.
const (
	typeCommitV0     = 0
	typeCommit       = 1
	typeClassicGroup = 2
	// epochRecords has the rest.

	lastKnownType = 23
)

// A topicIndex is what a decoder needs from the rest of the cluster.
type topicIndex interface {
	// name gives the topic with an id, if it is known yet.
	name(id [16]byte) (string, bool)
	// partitions counts a topic's, which is 0 if it is not known yet.
	partitions(topic string) int
	// watch counts one more (+1) or one fewer (-1) reason to poll a topic.
	watch(topic string, delta int)
}

// A decoder follows one shard's log as its group coordinator does, and reports what
// changes as events. It is not safe for concurrent use.
type decoder struct {
	shard                    int32
	topics                   topicIndex
	skip                     func(offset int64, why error)
	groupFilter, topicFilter Filter

	next    int64   // the log offset to fetch next
	events  []Event // not yet taken by the caller
	missed  bool    // a commit may have been skipped since the caller last cleared it
	records int64   // read since the caller last zeroed it

	// Until a batch is as new as horizon (Unix ms), only the state is kept. A log can
	// hold weeks of commits, and no signal looks back that far.
	horizon int64
	old     bool

	groups   map[string]*groupState // by the key's own bytes
	recent   *groupState            // of the last record, since a group commits its partitions together
	changed  []*groupState          // by the batch being read
	txns     transactions
	inflated []byte
}

// groupState is what the log holds for one group.
type groupState struct {
	key, name string
	commits   []*commitState // in order

	classic *classicGroup
	epochs  []*epochGroup // more than one only in the course of a change of protocol
	watched []string      // the topics that its members own

	millis         int64 // when its membership last changed
	queued         bool  // it is in decoder.changed
	membersChanged bool
	announced      bool // an event has named it
}

func newDecoder(shard int32, horizon time.Time, topics topicIndex, skip func(int64, error)) *decoder {
	return &decoder{
		shard: shard, topics: topics, skip: skip,
		horizon: horizon.UnixMilli(), old: true,
		groups: map[string]*groupState{},
	}
}

func (d *decoder) readRecord(r *record, control bool) {
	d.records++
	var err error
	if control { // first, because a marker's key starts like a commit's
		err = d.readMarker(r)
	} else {
		err = d.readGroupRecord(r)
	}
	if err != nil {
		d.skip(r.offset, err)
	}
}

func (d *decoder) readGroupRecord(r *record) error {
	key := readFields(r.key)
	recordType := key.Int16()
	if recordType < 0 || recordType > lastKnownType {
		return errUnknown
	}
	group := key.raw()
	if err := key.err(); err != nil {
		return err
	}
	if d.groupFilter != (Filter{}) && d.groups[string(group)] == nil && !d.groupFilter.passes(group) {
		return nil
	}
	switch recordType {
	case typeCommitV0, typeCommit:
		err := d.readCommit(group, &key, r)
		d.missed = d.missed || err != nil
		return err
	case typeClassicGroup:
		return d.readClassicGroup(group, r)
	}
	if meaning, matters := epochRecords[recordType]; matters {
		return d.readEpochRecord(meaning.kind, meaning.part, group, &key, r)
	}
	return nil
}

func (d *decoder) group(key []byte) *groupState {
	if d.recent != nil && d.recent.key == string(key) {
		return d.recent
	}
	g := d.groups[string(key)]
	if g == nil {
		g = &groupState{key: string(key), name: validText(key)}
		d.groups[g.key] = g
		d.touch(g) // so that it is forgotten again if the record leaves it empty
	}
	d.recent = g
	return g
}

func (d *decoder) emit(g *groupState, millis int64, e Event) {
	if d.old {
		return
	}
	g.announced = true
	e.Shard = d.shard
	e.Group = g.name
	if millis > 0 && millis < latest.UnixMilli() {
		e.TS = time.UnixMilli(millis)
	}
	d.events = append(d.events, e)
}

// endOldHistory reports the state that the old records left, and every change from then on.
func (d *decoder) endOldHistory() {
	if d.old {
		d.old = false
		d.restate(func(string) bool { return true })
	}
}

// restate reports again what the log holds on the chosen topics.
func (d *decoder) restate(chosen func(topic string) bool) {
	for _, key := range slices.Sorted(maps.Keys(d.groups)) {
		g := d.groups[key]
		if g.hasRecord() && (!g.announced || slices.ContainsFunc(g.watched, chosen)) {
			d.publishMembers(g)
		}
		for _, c := range g.commits {
			if c.stored && chosen(c.topic) {
				d.emitCommit(c)
			}
		}
	}
}

// release gives back the topics that the decoder watches, before it is thrown away.
func (d *decoder) release() {
	for _, g := range d.groups {
		rewatch(d.topics, g.watched, nil)
		for _, c := range g.commits {
			if c.stored {
				d.topics.watch(c.topic, -1)
			}
		}
	}
}
