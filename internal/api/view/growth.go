package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/diagnose"
	"lagwatch/engine/model"
	"lagwatch/internal/text/human"
)

// maxGrowthLines bounds each list of a Growth.
const maxGrowthLines = 10

// Growth splits the growth of a group's backlog, on its lagging partitions, into what producers added
// and what consumers stopped doing. Each list has the places where it grows fastest, worst first.
type Growth struct {
	Onset time.Time `json:"onset"` // when the backlog began
	// UsualIsKnown is false if the backlog is older than lagwatch's history. The split then means little.
	UsualIsKnown bool `json:"usual_is_known"`

	Total      GrowthLine   `json:"total"`
	Partitions []GrowthLine `json:"partitions"`
	Members    []GrowthLine `json:"members"`
	Hosts      []GrowthLine `json:"hosts"`
}

// A GrowthLine is the sums of one place, in records a second. Added and Dropped add up to Growth.
type GrowthLine struct {
	Place   string  `json:"place"`
	Usual   float64 `json:"usual"`   // what producers wrote before the onset
	Added   float64 `json:"added"`   // how much more they write now
	Dropped float64 `json:"dropped"` // how much less than usual the group consumes
	Growth  float64 `json:"growth"`
}

// Table gives all the lines together.
func (g *Growth) Table() Table {
	t := Table{
		Title:    "How the backlog grows, on its lagging partitions",
		Note:     "It began at " + human.Minute(g.Onset) + ".",
		Headings: []string{"Place", "Usual traffic", "Producers added", "Consumers dropped", "Growth"},
	}
	add := func(kind string, lines ...GrowthLine) {
		for _, l := range lines {
			t.Rows = append(t.Rows, Row{Cells: []string{kind + l.Place, human.Rate(l.Usual), human.Rate(l.Added), human.Rate(l.Dropped), human.Rate(l.Growth)}})
		}
	}
	add("", g.Total)
	add("", g.Partitions...)
	add("member ", g.Members...)
	add("host ", g.Hosts...)
	if !g.UsualIsKnown {
		t.Note = "The backlog is older than lagwatch's history, so the usual traffic is only that of the first polls."
	}
	return t
}

// growth gives nil for a group that has no lagging partition.
func growth(e *engine.Engine, g *model.Group) *Growth {
	if g.Diagnosis.Cause == diagnose.None {
		return nil
	}
	evidence, places := e.Meter.GatherEvidence(g, e.Fleet.PeerStands)
	account := diagnose.AccountOf(evidence)
	if len(account.Sums) == 0 {
		return nil
	}

	var total diagnose.Sum
	partitions, members, hosts := sums{}, sums{}, sums{}
	for _, i := range slices.Sorted(maps.Keys(account.Sums)) { // in order, because that decides how floats are rounded
		sum, at := account.Sums[i], places[i]
		total = total.Plus(sum)
		partitions.add(fmt.Sprintf("%s partition %d", at.Topic(), at.Position.Partition), sum)
		if at.Owner != nil {
			members.add(cmp.Or(at.Owner.ID, at.Owner.ClientID), sum)
			hosts.add(at.Owner.Host, sum)
		}
	}
	return &Growth{
		Onset:        cmp.Or(e.Cluster.Onset(g.Name), account.Onset.Time()),
		UsualIsKnown: account.Known,
		Total:        growthLine("all", total),
		Partitions:   partitions.worst(),
		Members:      members.worst(),
		Hosts:        hosts.worst(),
	}
}

// sums are by place.
type sums map[string]diagnose.Sum

func (s sums) add(place string, sum diagnose.Sum) { s[place] = s[place].Plus(sum) }

func (s sums) worst() []GrowthLine {
	lines := []GrowthLine{}
	for place, sum := range s {
		lines = append(lines, growthLine(place, sum))
	}
	slices.SortFunc(lines, func(a, b GrowthLine) int {
		return cmp.Or(cmp.Compare(b.Growth, a.Growth), cmp.Compare(a.Place, b.Place))
	})
	return lines[:min(len(lines), maxGrowthLines)]
}

func growthLine(place string, sum diagnose.Sum) GrowthLine {
	return GrowthLine{Place: place, Usual: sum.Usual, Added: sum.Added(), Dropped: sum.Dropped(), Growth: sum.Produce - sum.Consume}
}
