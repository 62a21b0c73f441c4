package engine

import "slices"

const (
	// maxRebalances bounds what rebalances(window) can count.
	maxRebalances = 1000
	// Members that leave within this time of each other went in one interruption.
	oneInterruption = 10 * second
)

// rebalances is a group's changes of ownership.
type rebalances struct {
	times      []instant // of the last hour's, oldest first
	total      int64
	generation int32      // of the last: a KIP-848 group hands partitions over in several steps
	losses     [3]instant // when members were last lost, newest first
}

func (r *rebalances) noteChange(generation int32, at instant) {
	if len(r.times) > 0 && generation == r.generation {
		return
	}
	expired := func(t instant) bool { return at-t > 60*minute }
	r.times = slices.DeleteFunc(r.times, expired)
	if len(r.times) == maxRebalances {
		r.times = slices.Delete(r.times, 0, 1)
	}
	r.times = append(r.times, at)
	r.generation = generation
	r.total = r.total + 1
}

func (r *rebalances) noteLoss(at instant) {
	if at-r.losses[0] > oneInterruption {
		r.losses = [3]instant{at, r.losses[0], r.losses[1]}
	}
}

func (r *rebalances) since(from instant) (n float64) {
	for i := len(r.times) - 1; i >= 0 && r.times[i] > from; i-- {
		n++
	}
	return n
}
