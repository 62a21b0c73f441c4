package engine

import (
	"math"
	"testing"
)

func TestAChartKeepsAnHourOfPeaksAndItsGaps(t *testing.T) {
	var c chart
	const gapFrom, end = 150 * minute, 180 * minute
	for now := minute; now < end; now += second {
		if now < gapFrom || now >= gapFrom+minute {
			c.sample(now, &reading{lag: float64(now/chartStep)*100 - float64(now%chartStep/second)})
		}
	}
	if cap(c.points) > chartPoints {
		t.Errorf("it has grown to %d points", cap(c.points))
	}
	for at := chartStep; at <= end; at += chartStep {
		number := int64(at / chartStep)
		known := at >= end-64*minute && at < end && (at < gapFrom || at >= gapFrom+minute)
		if lag := float64(c.point(number).lag); (known && lag != float64(number*100)) || known == math.IsNaN(lag) {
			t.Errorf("at %vs the lag is %v", at.seconds(), lag)
		}
	}
}
