package engine_test

import (
	"encoding/json"
	"math"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
	"lagwatch/engine/sim"
	"lagwatch/offsets"
)

// Go rounds each allocation up to a class, and adds a header of 8 bytes to one of over 512.
func TestTheModelFitsItsSizeClasses(t *testing.T) {
	for part, most := range map[reflect.Type]uintptr{
		reflect.TypeFor[model.Position](): 208, reflect.TypeFor[model.Subscription](): 416, reflect.TypeFor[model.Group](): 896 - 8,
	} {
		if part.Size() > most {
			t.Errorf("a %s takes %d bytes, and the sizes in the manual rest on %d", part.Name(), part.Size(), most)
		}
	}
}

// second has each partition get 10 records. Every group commits once in 5 s, a little short of the end, unless they are stalled.
func (f *fleet) second(second int64, areStalled bool) []alerting.Transition {
	var events []offsets.Event
	if second%2 == 1 {
		events = f.poll(10*second, 1)
	}
	for g := int(second % 5); g < len(f.names) && !areStalled; g += 5 {
		events = append(events, f.commitsOf(g, max(0, 10*second-25))...)
	}
	return f.stepAt(time.Duration(second)*time.Second, events)
}

func (f *fleet) commitsOf(group int, offset int64) (events []offsets.Event) {
	for p := range f.partitions {
		events = append(events, offsets.Event{Kind: offsets.KindCommit, Group: f.names[group], Topic: f.topics[group/100], Partition: p, Offset: offset})
	}
	return events
}

func TestAGroupGivesBackTheMemoryOfItsTrouble(t *testing.T) {
	const groups = 200
	f := newFleet(t, groups, 10, "")
	start, now := liveMB(), int64(0)
	bytesAfter := func(seconds int64, areStalled bool) float64 {
		for end := now + seconds; now < end; now++ {
			f.second(now+1, areStalled)
		}
		f.Memory.Take()
		return (liveMB() - start) * (1 << 20) / groups
	}
	calm := bytesAfter(300, false)
	bytesAfter(120, true)
	firing, recovered := f.Stats().Firing, bytesAfter(120, false)
	later := bytesAfter(20*60, false)
	if calm > 4600 || firing != groups || recovered < calm+3000 || later > calm+2000 { // by then, its chart has grown
		t.Errorf("a group takes %.0f bytes, %.0f just after %d have stalled, and then %.0f", calm, recovered, firing, later)
	}
	runtime.KeepAlive(f)
}

func TestThePastOfAPartitionThatKeepsUpFollowsItsLog(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	offsetAt := map[time.Time]int64{}
	position := func() *model.Position { return h.Cluster.Groups["g"].Topics[0].Positions[0] }
	for minute := range 25 {
		h.all(func(p *sim.Partition) { p.Produce, p.Consume = float64(10+90*(minute/4%2)), 1000 })
		h.sim.Paused = minute == 12
		h.run(time.Minute)
		offsetAt[h.Now()] = position().Offset
		if minute != 11 && minute != 24 {
			continue
		}
		for at, want := range offsetAt {
			const slack = 1000 // two commits of the heavier traffic
			if got, isKnown := position().OffsetAt(series.TimestampOf(at)); !isKnown || math.Abs(float64(got-want)) > slack {
				t.Errorf("after %d minutes, it is taken to have been at %d at %v, and not at %d", minute+1, got, at, want)
			}
		}
	}
}

// Of two partitions at which groups stand still, that poll tells which has the record that blocks them.
func TestAStalledPartitionKeepsThePollThatFirstShowedItsRecord(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	h.run(10 * time.Minute)
	h.sim.Paused = true
	h.run(4 * time.Second)
	p := h.Cluster.Groups["g"].Topics[0].Positions[0]
	first := p.FirstSight()
	h.run(time.Hour)
	if first.Unread == 0 || p.FirstSight() != first || p.Log.Ends.FirstBeyond(p.Offset).At == first.At {
		t.Errorf("it was %+v, and is now %+v", first, p.FirstSight())
	}
}

func TestADormantGroupIsJudgedOnceInFiveSeconds(t *testing.T) {
	f := newFleet(t, 1, 1, "")
	f.Step(offsets.Step{At: sim.Epoch, Events: f.commitsOf(0, 0)})
	const twoDays = 2 * 24 * 3600
	g, judged := f.Cluster.Listed[0], map[series.Timestamp]bool{}
	for second := int64(twoDays); second < twoDays+160; second++ {
		if second == twoDays+60 {
			clear(judged)
		}
		f.second(second, true)
		judged[g.Reading.At] = true
	}
	if !g.Dormant || len(judged) < 20 || len(judged) > 21 {
		t.Errorf("it was judged %d times in 100 s, and is dormant: %v", len(judged), g.Dormant)
	}
}

func TestCalmGroupsTakeTurnsAtBeingSaved(t *testing.T) {
	f := newFleet(t, 1000, 1, "{alert: Rewound, expr: lag > 500}")
	saved := map[string]bool{}
	for second := int64(1); second <= 100; second++ {
		f.second(second, false)
		changed := f.Memory.Take()
		if len(changed) > 200 {
			t.Fatalf("%d are saved at once", len(changed))
		}
		for group := range changed {
			saved[group] = true
		}
	}
	for group := range 5 { // of which four do not have their turn
		f.Cluster.Groups[f.names[group]].Unsaved = true
		f.Step(offsets.Step{At: f.Now(), Events: f.commitsOf(group, 0)})
	}
	if alerted := len(f.Memory.Take()); alerted != 5 || len(saved) < len(f.names) {
		t.Errorf("%d groups were saved, and %d of five as their alerts fired", len(saved), alerted)
	}
}

func TestGroupsRestInAGreatStormUntilTheyCommit(t *testing.T) {
	for groups, wantJudged := range map[int]int{999: 999, 1000: 200} {
		f := newFleet(t, groups, 1, "{alert: Old, expr: lag_age > 150s}")
		var late time.Duration
		for second := int64(1); second <= 230; second++ {
			for _, transition := range f.second(second, second > 60) {
				if transition.Kind == alerting.Fired && transition.Alert.Labels["alertname"] == "Old" {
					late = max(late, series.Duration(f.Cluster.Groups[transition.Alert.Labels["group"]].Reading.LagAge)-150*time.Second)
				}
			}
		}
		isJudged := func(g *model.Group) bool { return g.Reading.At == f.Cluster.Now }
		judged := slices.DeleteFunc(slices.Clone(f.Cluster.Listed), func(g *model.Group) bool { return !isJudged(g) })
		if len(judged) != wantJudged || f.Stats().Firing != 2*groups || late > 5*time.Second {
			t.Errorf("of %d groups, %d are judged in a second and a rule is %v late, with %+v", groups, len(judged), late, f.Stats())
		}
		f.Step(offsets.Step{At: f.Now().Add(time.Millisecond), Events: f.commitsOf(7, 2000)})
		if !isJudged(f.Cluster.Groups[f.names[7]]) {
			t.Errorf("of %d groups, one that commits is not judged at once", groups)
		}
	}
}

// Only one partition of a past commit is learned from, unless another could teach more.
func TestThePastTeachesAsMuchThroughSeveralPartitions(t *testing.T) {
	learned := func(records ...int64) (stills json.RawMessage) {
		f := newFleet(t, 1, int32(len(records)), "")
		f.Cluster.Ready = false
		for round := range int64(20) {
			events := f.commitsOf(0, 0)
			for p := range events {
				events[p].Offset = round * records[p]
				events[p].TS = sim.Epoch.Add(time.Duration(round*round-500) * time.Second)
			}
			f.Step(offsets.Step{At: sim.Epoch, Events: events})
		}
		stills, _ = json.Marshal(f.Cluster.Listed[0].Topics[0].Habit.Stills)
		return stills
	}
	busy, quiet := learned(100), learned(1)
	for _, records := range [][]int64{{100, 100, 100}, {1, 100}, {0, 100, 1}} {
		if got := learned(records...); !slices.Equal(got, busy) || slices.Equal(got, quiet) {
			t.Errorf("commits of %v records teach %s, and not %s", records, got, busy)
		}
	}
}

func TestBehindForCountsOnlyTheTimeThatWasWatched(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	behindFor := func() float64 { return h.view().Signals["behind_for"].Number }
	h.run(5 * time.Minute)
	healthy := behindFor()
	h.sim.Paused = true
	h.run(70 * time.Second)
	stalled := behindFor()
	h.sim.CutOff = true
	h.run(5 * time.Minute)
	h.sim.CutOff = false
	h.run(20 * time.Second)
	afterBlindness := behindFor()
	h.sim.Paused = false
	h.all(func(p *sim.Partition) { p.Consume = 100 * p.Produce })
	h.run(time.Minute)
	if healthy != 0 || math.Abs(stalled-60) > 5 || afterBlindness < stalled || afterBlindness > stalled+20 || behindFor() != 0 {
		t.Errorf("it is %v, %v in a stall, %v after blindness, and then %v", healthy, stalled, afterBlindness, behindFor())
	}
}
