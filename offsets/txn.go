package offsets

import (
	"errors"
	"slices"
)

const (
	markerAbort  = 0
	markerCommit = 1

	// maxPending bounds one shard's commits in open transactions.
	maxPending = 200_000
	// maxSpare bounds the lists that are kept for later transactions.
	maxSpare = 64
)

var errTooManyPending = errors.New("too many commits in open transactions")

type pendingCommit struct {
	to                *commitState
	offset, logOffset int64
}

// transactions holds commits back until their marker. The log is fetched uncommitted,
// because under read_committed one open transaction would hide a whole shard.
type transactions struct {
	open  map[int64][]pendingCommit // by producer id alone: a marker's epoch can be higher
	spare [][]pendingCommit
	held  int
}

func (t *transactions) hold(producer int64, p pendingCommit) error {
	if t.held >= maxPending {
		return errTooManyPending
	}
	if t.open == nil {
		t.open = map[int64][]pendingCommit{}
	}
	list := t.open[producer]
	if last := len(t.spare) - 1; list == nil && last >= 0 {
		list = t.spare[last]
		t.spare = t.spare[:last]
	}
	t.open[producer] = append(list, p)
	t.held++
	p.to.pending++
	return nil
}

func (t *transactions) end(producer int64) {
	list := t.open[producer]
	delete(t.open, producer)
	t.held -= len(list)
	if list != nil && len(t.spare) < maxSpare {
		clear(list)
		t.spare = append(t.spare, list[:0])
	}
}

func (d *decoder) readMarker(r *record) error {
	key := readFields(r.key)
	key.Int16() // version
	marker := key.Int16()
	if key.err() != nil || (marker != markerAbort && marker != markerCommit) {
		return key.err()
	}
	// Newest first, so that only a transaction's last commit to a partition is reported.
	for _, p := range slices.Backward(d.txns.open[r.producer]) {
		if marker == markerCommit {
			d.store(p.to, p.offset, p.logOffset, r.millis)
		}
		p.to.pending--
		d.forgetIfUnused(p.to)
	}
	d.txns.end(r.producer)
	return nil
}
