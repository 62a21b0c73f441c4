package series

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func TestAChartKeepsAnHourOfPeaksAndItsGaps(t *testing.T) {
	const (
		gapFrom = 150 * time.Minute
		end     = 180 * time.Minute
	)
	inGap := func(at time.Duration) bool { return at >= gapFrom && at < gapFrom+time.Minute }

	var c Chart
	for now := time.Minute; now < end; now += time.Second {
		if !inGap(now) {
			// The lag peaks at the start of each step, at 100 times the step's number.
			lag := float64(now/ChartStep)*100 - float64(now%ChartStep/time.Second)
			c.Sample(Timestamp(now), lag, 0, 0)
		}
	}

	if cap(c.past) > ChartPoints {
		t.Errorf("it has grown to %d points", cap(c.past))
	}
	for at := ChartStep; at <= end; at += ChartStep {
		slot := int64(at / ChartStep)
		known := at >= end-64*time.Minute && at < end && !inGap(at)
		if lag := float64(c.Point(slot).Lag); (known && lag != float64(slot*100)) || known == math.IsNaN(lag) {
			t.Errorf("at %v the lag is %v", at, lag)
		}
	}
}

func TestAChartKeepsRatesToThreeDigits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 10_000 {
		rate := math.Pow(10, 15*random.Float64()-5)
		var c Chart
		c.Sample(Timestamp(ChartStep), 0, rate, math.NaN())
		c.Sample(Timestamp(2*ChartStep), 0, 0, 0)
		if p := c.Point(1); math.Abs(float64(p.ProduceRate)/rate-1) > 5e-4 || !math.IsNaN(float64(p.ConsumeRate)) {
			t.Fatalf("%v comes back as %+v", rate, p)
		}
	}
}

func TestTheChartOfAnIdleGroupTakesNoMemory(t *testing.T) {
	const busySlot = 300
	var c Chart
	for slot := int64(1); slot < 600; slot++ {
		var lag float32
		if slot == busySlot {
			lag = 7
		}
		c.Sample(SlotStart(slot, ChartStep), float64(lag), 0, 0)
		if isShown := slot > busySlot && slot < busySlot+ChartPoints; (c.past != nil) != isShown || (c.Point(busySlot).Lag == 7) != (isShown || lag > 0) {
			t.Fatalf("in slot %d it keeps %d points, and shows %v", slot, len(c.past), c.Point(busySlot))
		}
		if first := max(1, slot-ChartPoints+1); first != busySlot && (c.Point(first) != Point{} || c.Point(first-1).Lag == 0) {
			t.Fatalf("in slot %d it begins with %v, after %v", slot, c.Point(first), c.Point(first-1))
		}
	}
}
