package habit

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lagwatch/engine/series"
	"lagwatch/engine/sim"
)

func TestTheHabitIsTheSecondLongestWaitOfTheHour(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	for range 200 {
		var ws waits
		var all []wait
		now := series.TimestampOf(sim.Epoch)
		for range 300 {
			w := wait{age: time.Duration(r.Int64N(int64(time.Minute)))}
			w.to = now.Add(time.Second + w.age)
			ws.remember(w)
			ws.remember(wait{to: w.to, age: w.age - 1}) // the same wait, as seen on another partition
			all = append(all, w)
			now = w.to
		}

		secondLongest := func(within time.Duration) time.Duration {
			var ages []time.Duration
			for _, w := range all {
				if now.Sub(w.to) <= within {
					ages = append(ages, w.age)
				}
			}
			slices.Sort(ages)
			return ages[len(ages)-2]
		}
		// A slot ends with the first wait after its quarter of an hour, so five of them cover at most 81 minutes.
		if least, most := secondLongest(time.Hour), secondLongest(81*time.Minute); ws.usual < least || ws.usual > most {
			t.Fatalf("the habit is %v, want %v to %v", ws.usual, least, most)
		}
		if ws.count != len(all) {
			t.Fatalf("%d waits were counted as %d", len(all), ws.count)
		}
	}
}
