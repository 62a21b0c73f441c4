package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"lagwatch/internal/api/view"
)

func TestEveryViewHasTheSameWorstPartition(t *testing.T) {
	named := 0
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 19))
		h := newHarness(t, 4, 2, "")
		for range 6 {
			mishap(h.sim, r, 10)
			h.sim.Run(time.Duration(20+r.IntN(200)) * time.Second)
			history, _ := view.HistoryOf(h.Engine, "g")
			detail, _ := view.DetailOf(h.Engine, "g")
			worst := fmt.Sprintf("The worst is t partition %d,", detail.Partitions[0].Partition)
			if history.NamesWorst != strings.Contains(history.Description, worst) || history.Trends[0].Partition != detail.Partitions[0].Partition {
				t.Errorf("seed %d: partition %d is first, and partition %d's trend; the description is %q",
					seed, detail.Partitions[0].Partition, history.Trends[0].Partition, history.Description)
			}
			if history.NamesWorst {
				named++
			}
		}
	}
	if named < 60 {
		t.Errorf("only %d descriptions named a partition", named)
	}
}

func TestAGroupIsRecoveringOnlyWhileItCatchesUp(t *testing.T) {
	h := newHarness(t, 2, 1, "")
	expect := func(status view.Status, recovering bool) {
		t.Helper()
		view, _ := view.GlanceAt(h.Engine, "g")
		if view.Status != status || view.Recovering != recovering {
			t.Errorf("it is %s, and recovering is %t", view.Status, view.Recovering)
		}
	}
	h.sim.Run(5 * time.Minute)
	h.sim.Paused = true
	h.sim.Run(30 * time.Minute)
	expect(view.StatusFiring, false)
	h.sim.Paused = false
	h.sim.Run(2 * time.Minute)
	expect(view.StatusFiring, true)
	h.sim.Paused = true
	h.sim.Run(3 * time.Minute)
	expect(view.StatusFiring, false)
	h.sim.Paused = false
	h.sim.Run(10 * time.Minute)
	expect(view.StatusOK, false)
}
