package model

import (
	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
)

// A Failure is what package failure keeps of a group that passes records to a retry or dead-letter topic.
type Failure struct {
	diagnose.Failure                  // of the topic that takes the most beyond what is usual
	Sources          []*Subscription  // whose records go there
	MeasuredAt       series.Timestamp // or restored
	Since            series.Timestamp // when it began to take far more than usual; 0 while it does not
	Suspects         int              // once that has lasted, how many groups may be its writer: 1 if this one is
}

// IsFailing reports whether the group is known to pass on far more of its records than usual.
func (g *Group) IsFailing() bool { return g.Failure != nil && g.Failure.Suspects == 1 }

// A Declarer is who has said that a topic takes failed records. What a team says must not change how others are judged.
type Declarer uint8

// The declarers.
const (
	ByTeam Declarer = iota + 1
	ByConfig
)

func (c *Cluster) takesFailures(t *Topic) bool {
	return t.Role.IsSure() || c.DeclaredForFailures[t.Name] == ByConfig
}
