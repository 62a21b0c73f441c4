package model

import (
	"slices"
	"time"

	"lagwatch/engine/series"
)

const (
	// A group remembers its rebalances for this long, and at most so many. That bounds the signal rebalances(window).
	rebalanceMemory = time.Hour
	maxRebalances   = 1000

	// Members that leave within this time of each other count as one loss.
	oneLossWithin = 10 * time.Second
)

// Rebalances records when a group's partitions changed hands, and when it lost members.
type Rebalances struct {
	times      []series.Timestamp // oldest first
	Total      int64
	generation int32               // of the last one
	Losses     [3]series.Timestamp // the last times that members were lost, newest first
}

func (r *Rebalances) noteChange(generation int32, at series.Timestamp) {
	if len(r.times) > 0 && generation == r.generation {
		return // a KIP-848 group hands partitions over in several steps of one epoch
	}
	r.times = slices.DeleteFunc(r.times, func(t series.Timestamp) bool { return at.Sub(t) > rebalanceMemory })
	if len(r.times) == maxRebalances {
		r.times = slices.Delete(r.times, 0, 1)
	}
	r.times = append(r.times, at)
	r.generation = generation
	r.Total++
}

func (r *Rebalances) noteLoss(at series.Timestamp) {
	if at.Sub(r.Losses[0]) > oneLossWithin {
		r.Losses = [...]series.Timestamp{at, r.Losses[0], r.Losses[1]}
	}
}

// noteReturn is for a group that gets members after having none. Kubernetes restarts a crashed process within five minutes.
// After a longer absence this is the next run of a job, and no turn of a loop.
func (r *Rebalances) noteReturn(at series.Timestamp) {
	const longestBackOff = 7 * time.Minute
	if at.Sub(r.Losses[0]) > longestBackOff {
		clear(r.Losses[1:])
	}
}

// Within gives the times of the rebalances in a window that ends now.
func (r Rebalances) Within(window time.Duration, now series.Timestamp) []series.Timestamp {
	from := now.Add(-window)
	first := len(r.times)
	for first > 0 && r.times[first-1] > from {
		first--
	}
	return r.times[first:]
}

// RebalanceTimes lists a group's rebalances of the last hour, oldest first.
func (c *Cluster) RebalanceTimes(group string) []time.Time {
	times := []time.Time{}
	if g := c.Groups[group]; g != nil {
		for _, at := range g.Rebalances.Get().Within(rebalanceMemory, c.Now) {
			times = append(times, at.Time())
		}
	}
	return times
}
