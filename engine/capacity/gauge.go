// Package capacity knows how fast one member of a group can work, and so how many members some traffic needs.
// It reads no clock. Rates are in records a second, and NaN is unknown.
package capacity

import (
	"math"
	"slices"
	"time"

	"lagwatch/engine/series"
)

const (
	// A measurement needs members to have worked through a backlog for this long, all together. Their earlier work fades out.
	shortestMeasurement = 20 * time.Second
	workFadesIn         = time.Minute
	// A sustained rate gives way to a lower one after this long, because a consumer's code changes.
	sustainedLifetime = 28 * 24 * time.Hour
	// A peak of traffic is its mean over this long, so that one burst is none.
	peakWindow = 5 * time.Minute
	week       = 7 * 24 * time.Hour
)

// A Reading is a rate of one member, and when it was seen. The zero Reading is none.
type Reading struct {
	Rate float64          `json:"rate"`
	At   series.Timestamp `json:"at"`
}

// A Gauge is what is known of one group's capacity and traffic. Its exported fields are stored as JSON, so their tags must not change.
//
// A member shows its capacity only while it has a backlog. At other times its rate is only that of its producers,
// and so a lower bound.
type Gauge struct {
	Measured  Reading `json:"measured,omitzero"`
	Sustained Reading `json:"sustained,omitzero"`
	Peaks     []Peak  `json:"peaks,omitempty"`  // one for each of the last five weeks
	IsShared  bool    `json:"shared,omitempty"` // see Share

	samples uint8 // in the block
	block   block
	strain  *strain // nil until the group has had a backlog
}

// strain is what a group's backlogs have shown since lagwatch started.
type strain struct {
	work   work
	slowed Reading // measured during a fault of the consumer's, and forgotten with that fault
	saved  Reading // the last measurement that was worth saving
}

// work is what members have lately done under a backlog.
type work struct {
	at               series.Timestamp
	records, seconds float64
	isSlowed         bool
}

// NoteWork takes the records that a member got through between two commits, with a backlog throughout.
// isSlowed says that the group is not working as it usually does. NoteWork reports whether the gauge is worth saving again.
func (g *Gauge) NoteWork(records int64, took time.Duration, isSlowed bool, now series.Timestamp) (changed bool) {
	if g.strain == nil {
		g.strain = &strain{}
	}
	w := &g.strain.work
	if w.isSlowed != isSlowed {
		*w = work{isSlowed: isSlowed}
	}
	kept := math.Exp(-now.Sub(w.at).Seconds() / workFadesIn.Seconds())
	w.at = now
	w.records = kept*w.records + float64(records)
	w.seconds = kept*w.seconds + took.Seconds()
	if w.seconds < shortestMeasurement.Seconds() {
		return false
	}

	// Without rounding, the fading makes 60 a second 59.99999999999999, which would not keep up with 60.
	reading := Reading{Rate: math.Round(1e6*w.records/w.seconds) / 1e6, At: now}
	if isSlowed {
		g.strain.slowed = reading
		return false
	}
	changed = math.Abs(reading.Rate-g.strain.saved.Rate) > reading.Rate/20 || now.Sub(g.strain.saved.At) > time.Hour
	if changed {
		g.strain.saved = reading
	}
	g.Measured = reading
	g.strain.slowed = Reading{}
	return changed
}

// Share is for a share group, before anything is noted of it. Format 1 stored the rates of all its members together, without IsShared.
func (g *Gauge) Share(members int) {
	if !g.IsShared {
		g.IsShared = true
		g.Measured.Rate /= float64(members)
		g.Sustained.Rate /= float64(members)
	}
}

// Recover is for a group that is healthy.
func (g *Gauge) Recover() {
	if g.strain != nil {
		g.strain.slowed = Reading{}
	}
}

// NoteBusiest takes the rate at which the busiest member has worked over the last minute.
func (g *Gauge) NoteBusiest(rate float64, now series.Timestamp) {
	const margin = 1.25 // for members that differ, and for the timing of commits
	if rate > g.Sustained.Rate || (rate > 0 && now.Sub(g.Sustained.At) > sustainedLifetime) {
		g.Sustained = Reading{Rate: rate, At: now}
	}
	if rate > margin*g.Measured.Rate { // the consumer has become faster
		g.Measured = Reading{}
	}
}

// Current gives what a member can do at present, which during a fault is less than Measured. It is NaN if that is not known.
func (g *Gauge) Current() float64 {
	switch {
	case g.strain != nil && g.strain.slowed.Rate > 0:
		return g.strain.slowed.Rate
	case g.Measured.Rate > 0:
		return g.Measured.Rate
	default:
		return math.NaN()
	}
}

// A Peak is the highest traffic of one week.
type Peak struct {
	Week    int64   `json:"week"`
	Traffic float64 `json:"traffic"`
	Hottest float64 `json:"hottest"`
}

// A block sums the samples of one peakWindow.
type block struct{ traffic, hottest float64 }

// NoteLoad takes the group's traffic once a minute. It reports whether the gauge is worth saving again.
func (g *Gauge) NoteLoad(load Load, now series.Timestamp) (changed bool) {
	if math.IsNaN(load.Traffic) {
		return false
	}
	b := &g.block
	b.traffic += load.Traffic
	b.hottest += load.Hottest
	g.samples++
	if g.samples < uint8(peakWindow/time.Minute) {
		return false
	}
	peak := Peak{Week: now.Slot(week), Traffic: b.traffic / float64(g.samples), Hottest: b.hottest / float64(g.samples)}
	*b = block{}
	g.samples = 0
	changed = peak.Traffic > 1.1*g.PeakLoad(Load{}).Traffic

	g.Peaks = slices.DeleteFunc(g.Peaks, func(p Peak) bool { return p.Week < peak.Week-4 })
	switch last := len(g.Peaks) - 1; {
	case last < 0 || g.Peaks[last].Week != peak.Week:
		g.Peaks = append(g.Peaks, peak)
	case peak.Traffic > g.Peaks[last].Traffic:
		g.Peaks[last] = peak
	}
	return changed
}

// PeakLoad gives the highest load of the last four to five weeks, or the present load if that is higher.
func (g *Gauge) PeakLoad(present Load) Load {
	peak := present
	for _, p := range g.Peaks {
		if !(peak.Traffic >= p.Traffic) { // which also holds while the present is unknown
			peak.Traffic = p.Traffic
			peak.Hottest = p.Hottest
		}
	}
	return peak
}
