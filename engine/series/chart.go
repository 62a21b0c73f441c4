package series

import (
	"math"
	"time"
)

// A chart has one point for each ChartStep, and ChartPoints of them, which makes a little over an hour.
const (
	ChartStep   = 20 * time.Second
	ChartPoints = 192
)

// A Chart is a group's recent past, for people to look at. It takes its memory as it fills.
type Chart struct {
	points []Point // a ring
	first  int64   // the slot of points[0] when the ring was started
	newest int64   // the slot of the newest point
}

// A Point has the last rates of its step, and the greatest lag, so that every peak of a sawtooth shows.
type Point struct{ Lag, ProduceRate, ConsumeRate float32 }

var unknownPoint = Point{float32(math.NaN()), float32(math.NaN()), float32(math.NaN())}

// Sample notes the present values. The steps since the last sample stay unknown.
func (c *Chart) Sample(now Timestamp, lag, produceRate, consumeRate float64) {
	slot := now.Slot(ChartStep)
	if c.points == nil || slot-c.newest > ChartPoints {
		*c = Chart{points: c.points[:0], first: slot, newest: slot - 1}
	}
	for c.newest < slot {
		c.addUnknownPoint()
	}
	p := c.at(slot)
	if !(float32(lag) < p.Lag) { // which also holds while the point's lag is unknown
		p.Lag = float32(lag)
	}
	p.ProduceRate = float32(produceRate)
	p.ConsumeRate = float32(consumeRate)
}

func (c *Chart) addUnknownPoint() {
	c.newest++
	if len(c.points) == ChartPoints {
		*c.at(c.newest) = unknownPoint
		return
	}
	c.points = append(c.points, unknownPoint)
	if cap(c.points) > ChartPoints { // append has allocated more than the ring will ever use
		c.points = append(make([]Point, 0, ChartPoints), c.points...)
	}
}

func (c *Chart) at(slot int64) *Point { return &c.points[(slot-c.first)%ChartPoints] }

// Point gives the point of a slot that is ChartStep wide. Its values are unknown if the chart does not cover it.
func (c *Chart) Point(slot int64) Point {
	if slot > c.newest || slot <= c.newest-int64(len(c.points)) {
		return unknownPoint
	}
	return *c.at(slot)
}

// Points calls use with the points that the chart has among so many slots, in at most two runs.
// It also passes how far each run begins after the first of those slots.
func (c *Chart) Points(firstSlot int64, slots int, use func(after int, points []Point)) {
	from := max(firstSlot, c.newest-int64(len(c.points))+1)
	to := min(firstSlot+int64(slots), c.newest+1)
	for from < to {
		run := c.points[(from-c.first)%ChartPoints:]
		run = run[:min(int64(len(run)), to-from)]
		use(int(from-firstSlot), run)
		from += int64(len(run))
	}
}
