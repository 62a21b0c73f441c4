package linking

import (
	"lagwatch/engine/series"
)

// A Case is what one group keeps in order to be linked with others.
type Case struct {
	Tie
	Unwell *Unwell // nil while it has no cause
	Leader int32   // the broker that leads all its lagging partitions, or diagnose.NoLeader
}

// Unwell is a group's trouble, with what only its own replica knows of that.
type Unwell struct {
	Trouble
	Traffic           Traffic // of the topic that it is worst on; nil until it has been traced
	ShownAt, TracedAt series.Timestamp
	WellNeighbours    int
	MembersReplaced   series.Timestamp // when that began, if it was just before the onset; else 0
}

// Origin is empty unless people are shown a link that names one.
func (t *Tie) Origin() string {
	if t.shown == nil {
		return ""
	}
	return t.shown.Origin
}
