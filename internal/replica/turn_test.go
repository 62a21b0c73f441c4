package replica

import (
	"slices"
	"testing"
	"time"
)

func TestOneReplicaAnnouncesBlindness(t *testing.T) {
	peers := []Peer{{ID: "a"}, {ID: "b"}, {ID: "c"}}
	always := func(int, int) bool { return true }
	for name, test := range map[string]struct {
		blind, answers func(replica, second int) bool
		want           [3]int // the second at which each announces; 0 for never
	}{
		"all are blind":                 {always, always, [3]int{1, 0, 0}},
		"only the last is":              {func(i, _ int) bool { return i == 2 }, always, [3]int{0, 0, 11}},
		"the first goes blind later":    {func(i, s int) bool { return i > 0 || s > 8 }, always, [3]int{0, 6, 0}},
		"the others recover just after": {func(i, s int) bool { return s < 30+5*i }, always, [3]int{1, 0, 0}},
		"the first dies":                {always, func(i, s int) bool { return i > 0 || s < 30 }, [3]int{1, 49, 0}},
		"none can reach another":        {always, func(int, int) bool { return false }, [3]int{1, 6, 11}},
	} {
		var turns [3]turn
		var got [3]int
		for second := 1; second < 100; second++ {
			for i := range turns {
				var others []View
				for j := range turns {
					if j != i && test.answers(j, second) {
						others = append(others, View{Announcing: turns[j].announcing})
					}
				}
				turns[i].step(time.Unix(int64(second), 0), test.blind(i, second), View{Self: peers[i], Peers: peers}, others)
				if turns[i].announcing && got[i] == 0 {
					got[i] = second
				}
			}
		}
		if got != test.want {
			t.Errorf("%s: they announce at %v, want %v", name, got, test.want)
		}
	}
}

func TestAReplicaThatIsCutOffKeepsQuietWhileTheOthersCoverForIt(t *testing.T) {
	peers := []Peer{{ID: "a"}, {ID: "b"}}
	var cutOff turn
	for second := range int64(100) {
		if !cutOff.step(time.Unix(second, 0), true, View{Self: peers[0], Peers: peers}, []View{{Leased: true, Peers: slices.Clone(peers[1:])}}) || cutOff.announcing {
			t.Fatalf("after %d s: %+v", second, cutOff)
		}
	}
}
