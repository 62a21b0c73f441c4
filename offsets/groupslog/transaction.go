package groupslog

import (
	"errors"
	"slices"
)

// The kinds of marker, the control record that ends a transaction.
const (
	markerAbort  = 0
	markerCommit = 1
)

const (
	// maxPending bounds the commits that a decoder holds in open transactions.
	maxPending = 200_000
	// maxSpare bounds the emptied lists that are kept for later transactions.
	maxSpare = 64
)

var errTooManyPending = errors.New("too many commits in open transactions")

// A pendingCommit waits for its transaction's marker.
type pendingCommit struct {
	place
	offset    int64
	logOffset int64
}

// transactions holds commits back until their marker. The broker cannot be left to do that, because
// under read_committed one open transaction would hide every group on the partition.
type transactions struct {
	open    map[int64][]pendingCommit // by producer id alone, since a marker's epoch can be higher
	spare   [][]pendingCommit         // reused, so that a transaction allocates nothing
	pending int                       // commits, over all of open
	awaited map[place]awaited
}

// awaited is what is known of a place while open transactions have commits on it.
type awaited struct {
	commits   int
	appliedAt int64 // the log offset of the last record that has been applied there meanwhile; else 0
}

// admit reports whether a commit is to be applied. It is not if a later record of the log has been already.
// That happens when a plain commit comes between a transactional one and its marker.
func (t *transactions) admit(at place, logOffset int64) bool {
	if at.group.pending == 0 {
		return true
	}
	a, isAwaited := t.awaited[at]
	if isAwaited && logOffset >= a.appliedAt {
		t.awaited[at] = awaited{commits: a.commits, appliedAt: logOffset}
	}
	return logOffset >= a.appliedAt
}

func (t *transactions) count(at place, change int) {
	t.pending += change
	at.group.pending += int32(change)
	a := t.awaited[at]
	a.commits += change
	if a.commits == 0 {
		delete(t.awaited, at)
	} else {
		t.awaited[at] = a
	}
}

func (t *transactions) hold(producer int64, commit pendingCommit) error {
	if t.pending >= maxPending {
		return errTooManyPending
	}
	if t.open == nil {
		t.open = map[int64][]pendingCommit{}
		t.awaited = map[place]awaited{}
	}

	list := t.open[producer]
	if last := len(t.spare) - 1; list == nil && last >= 0 {
		list = t.spare[last]
		t.spare = t.spare[:last]
	}
	t.open[producer] = append(list, commit)
	t.count(commit.place, +1)
	return nil
}

func (t *transactions) end(producer int64) {
	list := t.open[producer]
	delete(t.open, producer)

	if list != nil && len(t.spare) < maxSpare {
		clear(list)
		t.spare = append(t.spare, list[:0])
	}
}

// readMarker applies or drops a transaction's commits. It ignores other kinds of control record.
func (d *Decoder) readMarker(r *record) error {
	if len(r.key) == redpandaKeySize {
		return d.readRedpandaControl(r)
	}
	key := readFields(r.key)
	key.Int16() // version
	marker := key.Int16()
	if err := key.err(); err != nil {
		return err
	}
	if marker != markerAbort && marker != markerCommit {
		return nil
	}
	d.endTransaction(r, marker == markerCommit)
	return nil
}

func (d *Decoder) endTransaction(r *record, committed bool) {
	// The newest goes first, so that only a transaction's last commit to a partition is reported.
	for _, commit := range slices.Backward(d.transactions.open[r.producer]) {
		if committed && d.transactions.admit(commit.place, commit.logOffset) {
			d.store(commit.place, commit.offset, r.unixMilli)
		}
		d.transactions.count(commit.place, -1)
		d.touch(commit.group) // which may be left with nothing
	}
	d.transactions.end(r.producer)
}
