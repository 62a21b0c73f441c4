package series

import (
	"math"
	"slices"
	"time"
)

// A chart has one point for each ChartStep, and ChartPoints of them, which makes a little over an hour.
const (
	ChartStep   = 20 * time.Second
	ChartPoints = 192
)

// A Chart is a group's recent past, for people to look at. It takes its memory as it fills, and none while the group is idle.
type Chart struct {
	past    []pastPoint // oldest first, up to the present one; the zeros with which they would begin are left out
	present Point
	slot    int32 // of the present point
	covered int32 // how many slots it covers, with that one
}

// A Point has the last rates of its step, and the greatest lag, so that every peak of a sawtooth shows.
type Point struct{ Lag, ProduceRate, ConsumeRate float32 }

var unknownPoint = Point{float32(math.NaN()), float32(math.NaN()), float32(math.NaN())}

type pastPoint struct {
	lag                      float32
	produceRate, consumeRate halfRate
}

// A halfRate is a rate to three digits: the middle 16 bits of a float32. Unlike a [Code], it is quick to read.
type halfRate uint16

const (
	unknownRate = halfRate(math.MaxUint16)
	droppedBits = 13
	leastRate   = 1.0 / (1 << 22) // with 6 bits for the exponent, the greatest is then over 10^12
)

func halfRateOf(rate float32) halfRate {
	switch {
	case math.IsNaN(float64(rate)):
		return unknownRate
	case rate <= leastRate:
		return 0
	default:
		bits := (math.Float32bits(rate) - math.Float32bits(leastRate) + 1<<(droppedBits-1)) >> droppedBits
		return halfRate(min(bits, uint32(unknownRate-1)))
	}
}

func (h halfRate) value() float32 {
	switch h {
	case unknownRate:
		return float32(math.NaN())
	case 0:
		return 0
	default:
		return math.Float32frombits(uint32(h)<<droppedBits + math.Float32bits(leastRate))
	}
}

// Sample notes the present values. The steps since the last sample stay unknown.
func (c *Chart) Sample(now Timestamp, lag, produceRate, consumeRate float64) {
	slot := int32(now.Slot(ChartStep))
	if c.covered == 0 || slot-c.slot >= ChartPoints {
		*c = Chart{present: unknownPoint, slot: slot, covered: 1}
	}
	for c.slot < slot {
		c.endPoint()
	}
	if !(float32(lag) < c.present.Lag) { // which also holds while the point's lag is unknown
		c.present.Lag = float32(lag)
	}
	c.present.ProduceRate = float32(produceRate)
	c.present.ConsumeRate = float32(consumeRate)
}

func (c *Chart) endPoint() {
	ended := pastPoint{c.present.Lag, halfRateOf(c.present.ProduceRate), halfRateOf(c.present.ConsumeRate)}
	c.present = unknownPoint
	c.slot++
	c.covered = min(c.covered+1, ChartPoints)

	if len(c.past) == ChartPoints-1 {
		c.past = slices.Delete(c.past, 0, 1)
	}
	isBusy := func(p pastPoint) bool { return p != pastPoint{} }
	if !isBusy(ended) && !slices.ContainsFunc(c.past, isBusy) {
		c.past = nil
		return
	}
	if len(c.past) == cap(c.past) { // append would allocate more than a full chart uses
		c.past = append(make([]pastPoint, 0, min(2*len(c.past)+3, ChartPoints)), c.past...)
	}
	c.past = append(c.past, ended)
}

// Point gives the point of a slot that is ChartStep wide. Its values are unknown if the chart does not cover it.
func (c *Chart) Point(slot int64) Point {
	switch back := int64(c.slot) - slot; {
	case back < 0 || back >= int64(c.covered):
		return unknownPoint
	case back == 0:
		return c.present
	case back > int64(len(c.past)):
		return Point{}
	default:
		p := c.past[int64(len(c.past))-back]
		return Point{p.lag, p.produceRate.value(), p.consumeRate.value()}
	}
}
