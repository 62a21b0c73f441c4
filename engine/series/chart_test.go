package series

import (
	"math"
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

	if cap(c.points) > ChartPoints {
		t.Errorf("it has grown to %d points", cap(c.points))
	}
	for at := ChartStep; at <= end; at += ChartStep {
		slot := int64(at / ChartStep)
		known := at >= end-64*time.Minute && at < end && !inGap(at)
		if lag := float64(c.Point(slot).Lag); (known && lag != float64(slot*100)) || known == math.IsNaN(lag) {
			t.Errorf("at %v the lag is %v", at, lag)
		}
	}
}
