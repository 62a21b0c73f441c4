package replica

import (
	"slices"
	"testing"
	"time"
)

func TestOneReplicaAnnouncesBlindness(t *testing.T) {
	peers := []Peer{{ID: "a"}, {ID: "b"}, {ID: "c"}}
	always := func(int, int) bool { return true }
	never := func(int, int) bool { return false }
	for name, test := range map[string]struct {
		blind, answers func(replica, second int) bool
		want           [3]int // the second at which each announces; 0 for never
	}{
		"all are blind": {
			blind: always, answers: always, want: [3]int{1, 0, 0}},
		"only the last is": {
			blind: func(i, _ int) bool { return i == 2 }, answers: always, want: [3]int{0, 0, 11}},
		"the first goes blind later": {
			blind: func(i, s int) bool { return i > 0 || s > 8 }, answers: always, want: [3]int{0, 6, 0}},
		"the others recover just after": {
			blind: func(i, s int) bool { return s < 30+5*i }, answers: always, want: [3]int{1, 0, 0}},
		"the first dies": {
			blind: always, answers: func(i, s int) bool { return i > 0 || s < 30 }, want: [3]int{1, 49, 0}},
		"none can reach another": {
			blind: always, answers: never, want: [3]int{1, 6, 11}},
	} {
		var announcers [3]announcer
		var got [3]int
		for second := 1; second < 100; second++ {
			for i := range announcers {
				var others []View
				for j := range announcers {
					if j != i && test.answers(j, second) {
						others = append(others, View{Announcing: announcers[j].announcing})
					}
				}
				own := View{Self: peers[i], Peers: peers}
				announcers[i].step(time.Unix(int64(second), 0), test.blind(i, second), own, others)
				if announcers[i].announcing && got[i] == 0 {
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
	own := View{Self: peers[0], Peers: peers}
	others := []View{{Leased: true, Peers: slices.Clone(peers[1:])}}

	var cutOff announcer
	for second := range int64(100) {
		replaced := cutOff.step(time.Unix(second, 0), true, own, others)
		if !replaced || cutOff.announcing {
			t.Fatalf("after %d s: %+v", second, cutOff)
		}
	}
}
