package linking

import (
	"cmp"
	"fmt"
	"slices"

	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
)

// A Link is one trouble that several groups share, or that one group has from another. It never changes.
// Its evidence is in the past tense, so that it stays true while the groups recover.
type Link struct {
	Origin   string   // such as "host 192.0.2.7"; empty if the groups are only related
	Groups   []string // sorted
	Began    series.Timestamp
	Evidence string
	Advice   string // what to do before anything that a group's own cause suggests
}

// A candidate is a link that the evidence supports, unless another explains its troubles better.
type candidate struct {
	*Link                // apart from the rest, since a group keeps its link for long, and must not keep every trouble of that time with it
	troubles  []*Trouble // by onset
	undecided bool       // a replica has yet to count its place, so for now its troubles get no link
}

// LookForDependency is the first step for groups that fell behind together, with nothing more that they are known to share.
const LookForDependency = "Look first for what they all depend on, such as a database, a service or the network."

// Links gives the link of each group that has one. Every census must have been filled in.
func (s *Survey) Links() map[string]*Link {
	candidates := slices.Concat(s.starvedHosts(), s.slowBrokers(), s.badRecords(), s.floods(), s.busyTopics())
	slices.SortStableFunc(candidates, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(len(b.troubles), len(a.troubles)), cmp.Compare(b.Origin, a.Origin))
	})

	// The candidate that explains the most comes first, and among equals one without an origin comes last.
	takenBy := make(map[*Trouble]*candidate, len(s.troubles))
	isTaken := func(t *Trouble) bool { return takenBy[t] != nil }
	for _, c := range candidates {
		if !slices.ContainsFunc(c.troubles, isTaken) {
			c.take(takenBy)
		} else if rival := takenBy[c.troubles[0]]; rival != nil && slices.Equal(rival.troubles, c.troubles) {
			rival.doubt(c)
		}
	}
	for _, c := range s.slowdownsTogether(slices.DeleteFunc(slices.Clone(s.troubles), isTaken)) {
		c.take(takenBy)
	}

	links := make(map[string]*Link, len(takenBy))
	for t, c := range takenBy {
		if !c.undecided {
			links[t.Group] = c.Link
		}
	}
	return links
}

func (c *candidate) take(takenBy map[*Trouble]*candidate) {
	c.Groups = make([]string, 0, len(c.troubles))
	for _, t := range c.troubles {
		takenBy[t] = c
		c.Groups = append(c.Groups, t.Group)
		c.Began = cmp.Or(c.Began, t.Onset)
	}
	slices.Sort(c.Groups)
}

// doubt is for two candidates that explain the very same troubles. If they name two origins, neither is kept.
func (c *candidate) doubt(other *candidate) {
	c.undecided = c.undecided || other.undecided
	if c.Origin != "" && other.Origin != "" && c.Origin != other.Origin {
		c.Evidence = fmt.Sprintf("%s fell behind together. That fits both %s and %s.", c.count(), c.Origin, other.Origin)
		c.Origin = ""
		c.Advice = LookForDependency
	}
}

func (c *candidate) count() string { return human.Count(float64(len(c.troubles)), "group") }

func count(troubles []*Trouble, holds func(*Trouble) bool) (n int) {
	for _, t := range troubles {
		if holds(t) {
			n++
		}
	}
	return n
}
