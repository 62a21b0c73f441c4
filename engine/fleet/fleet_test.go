package fleet

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/diagnose"
	"lagwatch/engine/diagnose/linking"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
)

func newFleet() *Fleet {
	c := model.New("c", time.Second, nil)
	c.Now = series.Timestamp(1e18)
	c.Brokers = map[int32]bool{1: true, 2: true}
	return New(c)
}

func newGroup(name string) *model.Group {
	return &model.Group{Name: name, Shard: &model.Shard{}, Link: linking.Case{Leader: diagnose.NoLeader}}
}

func TestABrokerIsASuspectOnlyIfMostGroupsLagOnIt(t *testing.T) {
	for _, test := range []struct {
		leaders []int32 // of the partitions that each group lags on
		want    int32
	}{
		{[]int32{1, 1}, diagnose.NoLeader},
		{[]int32{1, 1, 1, 2, diagnose.NoLeader}, 1},
		{[]int32{1, 1, 1, 2, 2}, diagnose.NoLeader},
		{[]int32{2, 1, 1, 1}, diagnose.NoLeader},
	} {
		f := newFleet()
		var groups []*model.Group
		for i, leader := range test.leaders {
			groups = append(groups, newGroup(fmt.Sprint(i)))
			f.NoteVerdict(groups[i], diagnose.Verdict{Leader: leader}, nil)
		}
		f.Link()
		if got, _ := f.Suspect(groups[0]); got != test.want || len(f.Report().Troubles) != len(groups) {
			t.Errorf("with %v, the suspect is %d, and %d troubles are reported", test.leaders, got, len(f.Report().Troubles))
		}

		f.EndTrouble(groups[1])
		f.Link()
		if got, _ := f.Suspect(groups[0]); got != diagnose.NoLeader {
			t.Errorf("with %v less one, the suspect is still %d", test.leaders, got)
		}
	}
}

func TestARestoredLinkLastsAsLongAsItsPage(t *testing.T) {
	f, g := newFleet(), newGroup("b")
	f.RestoreLink(g, &alerting.Link{Origin: "host h", Related: []string{"c", "a"}})
	g.Paged = 1
	f.EndTrouble(g)
	if l := LinkOf(g); l == nil || l.Origin != "host h" || !slices.Equal(l.Related, []string{"a", "c"}) {
		t.Errorf("while it is paged for, its link is %+v", l)
	}
	g.Paged = 0
	f.EndTrouble(g)
	if l := LinkOf(g); l != nil {
		t.Errorf("afterwards its link is %+v", l)
	}
}
