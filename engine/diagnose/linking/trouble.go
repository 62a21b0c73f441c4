// Package linking finds what several unwell groups have in common, and where their trouble began.
//
// The engine describes each unwell group as a [Trouble]. A [Survey] of those says what must be known of the healthy
// groups, which the engine counts in a [Census]. [Survey.Links] then draws the links.
//
// A link needs onsets that coincide, and a contrast: something alike that did not suffer. A wrong link sends someone to
// the wrong team, so in doubt there is no origin.
package linking

import (
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
)

// Memory is how long a trouble's onset and a group's comeback stay of use.
const Memory = 15 * time.Minute

// A Report is what one replica knows of its own groups. Replicas of two releases exchange it, so its JSON may only grow.
type Report struct {
	Troubles  []*Trouble `json:"troubles"`
	Ended     []Episode  `json:"ended"` // recent troubles that are over
	Comebacks []Comeback `json:"comebacks"`
	Census    Census     `json:"census"`
	Families  Families   `json:"families,omitzero"`
}

// Families are what the replicas tell each other, to find which group writes a retry or dead-letter topic.
// Such topics are known by the source in their name.
type Families struct {
	Asked []string          `json:"asked,omitempty"` // the sources that this replica needs to know of
	Of    map[string]Family `json:"of,omitempty"`    // each source that any replica has asked about
}

// A Family is the groups on one replica that have to do with the failure topics of one source.
type Family struct {
	Suspects []string `json:"suspects,omitempty"` // those that the source's name fits
	Owners   []string `json:"owners,omitempty"`   // those to which the topics' readers belong
}

// A Trouble is one unwell group.
type Trouble struct {
	Group string `json:"group"`
	Cause string `json:"cause"`
	diagnose.Footprint

	Topic  string  `json:"topic"` // of its partition that is furthest behind
	Stands []Stand `json:"stands,omitempty"`
	Flood  *Flood  `json:"flood,omitempty"`
}

func (t *Trouble) side() diagnose.Side { return diagnose.Named(t.Cause).Side() }

// MaxStands bounds the stands of one trouble.
const MaxStands = 16

// A Stand is a partition on which a group has records waiting, and does not move.
type Stand struct {
	Record
	ArrivedAt series.Timestamp `json:"arrived_at"` // when that record was written; 0 if that is not known
	Owned     bool             `json:"owned"`
}

// A Record is the first that a group has not read of a partition.
type Record struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
}

// An Episode is a trouble as it counts towards how often troubles begin.
type Episode struct {
	Onset   series.Timestamp `json:"onset"`
	OneHost bool             `json:"one_host"` // it lay on one of the group's several hosts
	Whole   bool             `json:"whole"`    // the whole group slowed
}

// Episode gives what is remembered of the trouble once it is over.
func (t *Trouble) Episode() Episode {
	return Episode{Onset: t.Onset, OneHost: t.Host != "" && t.KeepsUpOffHost, Whole: t.side() == diagnose.WholeGroup}
}

// A Census counts the groups, healthy or not, at the places that troubles name.
// A place has an entry once it has been counted, even if nothing was found there.
type Census struct {
	Groups  int              `json:"groups"`
	Hosts   map[string]Tally `json:"hosts"`
	Brokers map[int32]Tally  `json:"brokers"`
	Records []RecordTally    `json:"records"`
}

// A Tally counts the groups that have traffic at a place, and those of them that keep up there.
type Tally struct {
	Working   int `json:"working"`
	KeepingUp int `json:"keeping_up"`
}

// A RecordTally counts the readers that have got well past a record.
type RecordTally struct {
	Record
	Passed int `json:"passed"`
}
