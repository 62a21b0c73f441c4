package builtin_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"sync"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/engine/sim"
	"lagwatch/internal/pipeline"
	"lagwatch/notifiers"
	"lagwatch/notifiers/policy"
	"lagwatch/offsets"
	"lagwatch/rules"
	builtin "lagwatch/rules.d"
)

// The census draws consumers at random, where the stories were written by hand. Each has a day in which to be learned,
// some days in which any page is false, and then a fault.

var (
	censusSize = flag.Uint64("census", 1, "consumers of each kind in the census")
	censusDays = flag.Int("census-days", 1, "days for which each is judged")
	censusSeed = flag.Uint64("census-seed", 0, "the seed of the first")
)

// All times in the census are whole seconds from its start.
const (
	tick         = 5
	secondsInDay = 24 * 60 * 60
)

// A lane is one partition, and where its consumer is in it.
type lane struct {
	ends            []int64 // at each tick
	read, committed int64
	advancedAt      int
}

func (l *lane) end() int64 { return l.ends[len(l.ends)-1] }

// endAt gives the end of the log at an earlier time.
func (l *lane) endAt(at int) int64 { return l.ends[min(max(0, at/tick), len(l.ends)-1)] }

// age gives how long the oldest uncommitted record has waited.
func (l *lane) age() int {
	return tick * max(0, len(l.ends)-1-sort.Search(len(l.ends), func(i int) bool { return l.ends[i] > l.committed }))
}

// A resident is one consumer of the census.
type resident struct {
	*rand.Rand
	now       int
	rate      float64 // the mean records a second on each lane
	lanes     []*lane
	isPresent bool
	isHung    bool

	events []offsets.Event
}

// A kind sets a resident up, and returns what it does at each tick.
type kind func(c *resident) (step func())

// commit commits a lane up to an offset, if that is progress, and the lane has been read so far.
func (c *resident) commit(l *lane, offset int64) {
	offset = min(offset, l.read)
	if offset > l.committed {
		l.committed = offset
		l.advancedAt = c.now
		c.events = append(c.events, offsets.Event{
			Kind: offsets.KindCommit, Group: "g", Topic: "t", Partition: int32(slices.Index(c.lanes, l)), Offset: offset,
		})
	}
}

func (c *resident) commitAll() {
	for _, l := range c.lanes {
		c.commit(l, l.read)
	}
}

func (c *resident) setPresent(present bool) {
	c.isPresent = present
	event := offsets.Event{Kind: offsets.KindGroup, Group: "g", Generation: int32(c.now + 1)}
	if present {
		event.Members = []offsets.Member{{ID: fmt.Sprint(c.now), ClientID: "worker", Assigned: map[string][]int32{"t": {0, 1, 2}}}}
	}
	c.events = append(c.events, event)
}

// between draws a number whose logarithm is uniform.
func (c *resident) between(low, high float64) float64 { return low * math.Pow(high/low, c.Float64()) }

// weather draws how the traffic varies over the day.
func (c *resident) weather() func() float64 {
	noon, swing := c.Float64()*secondsInDay, c.Float64()*0.8
	hasNights := c.IntN(3) == 0
	return func() float64 {
		sun := math.Cos(2 * math.Pi * (float64(c.now) - noon) / secondsInDay)
		if hasNights && sun < 0 {
			return 0.1
		}
		return 1 + swing*sun
	}
}

func (c *resident) produce(mean float64) {
	for _, l := range c.lanes {
		written := int64(max(0, math.Round(mean+c.NormFloat64()*math.Sqrt(mean))))
		if mean < 10 {
			written = 0
			for at := c.ExpFloat64(); at < mean; at += c.ExpFloat64() {
				written++
			}
		}
		l.ends = append(l.ends, l.end()+written)
	}
}

func (c *resident) poll() {
	event := offsets.Event{Kind: offsets.KindWatermarks, Topic: "t"}
	for i, l := range c.lanes {
		event.Watermarks = append(event.Watermarks, offsets.Watermark{Partition: int32(i), End: l.end(), Stable: l.end()})
	}
	c.events = append(c.events, event)
}

// standstill gives the longest that any lane with records waiting has not advanced.
func (c *resident) standstill() (longest int) {
	for _, l := range c.lanes {
		longest = max(longest, min(l.age(), c.now-l.advancedAt))
	}
	return longest
}

// A tally is how some residents have fared.
type tally struct{ residents, firstDay, falsePages, missed int }

func (t *tally) add(other tally) {
	*t = tally{t.residents + other.residents, t.firstDay + other.firstDay, t.falsePages + other.falsePages, t.missed + other.missed}
}

func (t tally) String() string {
	n := float64(t.residents)
	return fmt.Sprintf("%.0f false pages in 1,000 days, %.1f pages on the first day, %d of %d hangs paged in time",
		1000*float64(t.falsePages)/n/float64(*censusDays), float64(t.firstDay)/n, t.residents-t.missed, t.residents)
}

// live plays one resident. Its hang must page by the time that it has stood still for half as long again as it ever had,
// and two minutes more.
func live(ruleSet []*rules.Rule, setUp kind, seed uint64) tally {
	c := &resident{Rand: rand.New(rand.NewPCG(seed, 27)), lanes: []*lane{{ends: []int64{0}}, {ends: []int64{0}}, {ends: []int64{0}}}}
	c.rate = c.between(0.05, 100)
	result, isOpen := tally{residents: 1}, false
	hear := func(m notifiers.Message) {
		isLoud := slices.ContainsFunc(m.Alerts, func(a alerting.Alert) bool { return a.State == alerting.StateFiring && a.Severity > rules.Info })
		switch isPage := isLoud && (!isOpen || m.Reason == notifiers.Reminder); {
		case isPage && c.now < secondsInDay:
			result.firstDay++
		case isPage && !c.isHung:
			result.falsePages++
		}
		isOpen = isLoud
	}
	loop := pipeline.New(pipeline.Config{
		Engine:  engine.Config{Cluster: "c", Rules: ruleSet, Poll: tick * second},
		Routing: policy.Routing{Receivers: []string{"pager"}},
		Save:    func(pipeline.Changes) {},
		Send:    hear,
	})

	c.events = []offsets.Event{{Kind: offsets.KindReady}}
	c.setPresent(true)
	step, weather := setUp(c), c.weather()
	hangsAt, healthy := (1+*censusDays)*secondsInDay+c.IntN(secondsInDay/4), 0
	for ; !c.isHung || c.standstill() < healthy+healthy/2+120; c.now += tick {
		if c.now > 0 {
			c.produce(tick * c.rate * weather())
		}
		c.poll()
		c.isHung = c.now >= hangsAt
		for _, l := range c.lanes {
			if c.isPresent && !c.isHung {
				l.read = min(l.end(), l.read+int64(tick*8*max(1, c.rate)))
			}
		}
		step()
		if !c.isHung {
			healthy = max(healthy, c.standstill())
		}
		loop.Step(offsets.Step{At: sim.Epoch.Add(time.Duration(c.now) * second), Events: c.events})
		c.events = c.events[:0]
	}
	if !isOpen {
		result.missed++
	}
	return result
}

func TestCensus(t *testing.T) {
	ruleSet, err := builtin.Rules(measure.Catalogue)
	if err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	var total tally
	t.Cleanup(func() {
		t.Log("in all:", total)
		if 100*total.falsePages > total.residents**censusDays || 50*total.missed > total.residents {
			t.Error("want at most 10 false pages in 1,000 days, and 98% of the hangs paged in time")
		}
	})
	for name, setUp := range kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var ofKind tally
			for seed := *censusSeed; seed < *censusSeed+*censusSize; seed++ {
				one := live(ruleSet, setUp, seed<<8+uint64(len(name)))
				if one.falsePages+one.missed > 0 {
					t.Logf("seed %d: %v", seed, one)
				}
				ofKind.add(one)
			}
			t.Log(ofKind)
			mu.Lock()
			defer mu.Unlock()
			total.add(ofKind)
		})
	}
}
