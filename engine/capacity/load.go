package capacity

import (
	"math"
	"sort"
)

// A Load is the traffic on a group's partitions.
type Load struct {
	Traffic    float64 // of all together
	Hottest    float64 // of the busiest
	Partitions int
	IsShared   bool // any number of members can read one partition, as in a share group
}

// Times gives the load at a multiple of its traffic.
func (l Load) Times(multiple float64) Load {
	l.Traffic *= multiple
	l.Hottest *= multiple
	return l
}

// working gives how many of some members have anything to read.
func (l Load) working(members int) int {
	if l.IsShared {
		return members
	}
	return min(members, l.Partitions)
}

// others gives the mean traffic of the partitions other than the busiest.
func (l Load) others() float64 { return (l.Traffic - l.Hottest) / float64(max(1, l.Partitions-1)) }

// hasHotKey does not take the chance differences between partitions for one.
func (l Load) hasHotKey() bool { return l.Partitions > 1 && l.Hottest >= 2*l.others() }

// OnBusiest gives the traffic of the busiest of some members. Assignors deal out partitions by their number and not
// by their traffic, so four members on six partitions do no better than three.
func (l Load) OnBusiest(members int) float64 {
	if l.IsShared {
		return l.Traffic / float64(members)
	}
	owned := math.Ceil(float64(l.Partitions) / float64(members))
	if l.hasHotKey() {
		return l.Hottest + (owned-1)*l.others()
	}
	return owned * l.Traffic / float64(max(1, l.Partitions))
}

// A Limit is why no number of members keeps up. It is empty if some number does.
type Limit string

// The limits.
const (
	HotKey     Limit = "hot_key"
	Partitions Limit = "partitions"
)

// MembersFor gives the fewest members that keep up, if each can do some rate.
// Where partitions are the limit, it gives as many as more partitions would need. Where a hot key is, it gives infinity.
func (l Load) MembersFor(perMember float64) (members float64, limit Limit) {
	if math.IsNaN(l.Traffic) || !(perMember > 0) || l.Partitions == 0 {
		return math.NaN(), ""
	}
	if l.IsShared {
		return max(1, math.Ceil(l.Traffic/perMember)), ""
	}
	fewest := 1 + sort.Search(l.Partitions, func(i int) bool { return l.OnBusiest(i+1) <= perMember })
	switch {
	case fewest <= l.Partitions:
		return float64(fewest), ""
	case l.hasHotKey():
		return math.Inf(1), HotKey
	default:
		return math.Ceil(l.Traffic / perMember), Partitions
	}
}
