package habit

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lagwatch/internal/series"
	"lagwatch/internal/sim"
)

func TestTheHabitIsTheSecondLongestWaitOfTheHour(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	for range 200 {
		var h Habit
		var all []wait
		now := series.TimestampOf(sim.Epoch)
		for range 300 {
			w := wait{from: now.Add(time.Second), age: time.Duration(r.Int64N(int64(time.Minute)))}
			w.to = w.from.Add(w.age)
			h.remember(w)
			h.remember(wait{from: w.from + 1, to: w.to, age: w.age - 1}) // the same wait, as seen on another partition
			all = append(all, w)
			now = w.to
		}

		var ages []time.Duration
		for _, w := range all {
			if w.to.Slot(slotWidth) > now.Slot(slotWidth)-slotCount {
				ages = append(ages, w.age)
			}
		}
		slices.Sort(ages)
		if want := ages[len(ages)-2]; h.interval != want {
			t.Fatalf("the habit is %v, want %v", h.interval, want)
		}
	}
}
