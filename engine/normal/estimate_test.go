package normal

import (
	"math/rand/v2"
	"testing"
	"time"

	"lagwatch/engine/series"
	"lagwatch/engine/sim"
)

var start = series.TimestampOf(sim.Epoch)

func upTo(r *rand.Rand, most time.Duration) time.Duration {
	return time.Duration(1+r.Int64N(int64(most/time.Second))) * time.Second
}

func TestAnEstimateRemembersEightDaysAndForgetsAfterEleven(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	for range 100 {
		var e estimate
		var all []wait
		for now := start; now.Sub(start) < 3*week; {
			w := wait{length: upTo(r, upTo(r, 3*time.Hour))}
			w.to = now.Add(w.length + time.Second)
			e.add(w.length, w.to)
			e.add(w.length-time.Millisecond, w.to) // the same wait, as seen on another partition
			all = append(all, w)
			now = w.to
		}

		longest := func(within time.Duration) (length time.Duration) {
			for _, w := range all {
				if all[len(all)-1].to.Sub(w.to) <= within {
					length = max(length, w.length)
				}
			}
			return length
		}
		if least, most := longest(8*day), longest(11*day); e.usual() < least || e.usual() > most {
			t.Fatalf("the usual wait is %v, want %v to %v", e.usual(), least, most)
		}
		if int(e.Count) != len(all) {
			t.Fatalf("%d waits were counted as %d", len(all), e.Count)
		}
		if e.allowance() < e.usual() || e.allowance() > 2*e.usual() {
			t.Fatalf("it allows %v where %v is usual", e.allowance(), e.usual())
		}
	}
}

func TestATimerIsAllowedLittleMoreThanItsInterval(t *testing.T) {
	r := rand.New(rand.NewPCG(13, 14))
	for range 500 {
		var e estimate
		interval := upTo(r, upTo(r, time.Hour))
		e.add(upTo(r, interval), start) // lagwatch started in the middle of an interval
		for i := range time.Duration(3 + r.IntN(40)) {
			e.add(interval, start.Add((i+1)*interval))
		}
		if most := max(interval, interval+interval/12-DefaultTolerance); e.allowance() < interval || e.allowance() > most {
			t.Fatalf("a timer of %v is allowed %v", interval, e.allowance())
		}
	}
}

func TestARepeatedWaitIsLearnedOnlyOnceItOutweighsTheCleanPast(t *testing.T) {
	for _, c := range []struct {
		name            string
		of              kind
		cleanFor, every time.Duration
		learnedAfter    time.Duration // from the first of them
	}{
		{"a missed beat from the start", missedBeat, 0, time.Hour, time.Hour},
		{"dumps from the start", slowDrain, 0, time.Hour, 2 * time.Hour},
		{"hangs from the start", hang, 0, 30 * time.Minute, hangsFor},
		{"dumps after three clean hours", slowDrain, 3 * time.Hour, time.Hour, 9 * time.Hour},
		{"dumps after two clean days", slowDrain, 2 * day, time.Hour, week},
		{"hangs that come every other day", hang, 0, 2 * day, 0},
	} {
		const length = 10 * time.Minute
		var e estimate
		var learnedAfter time.Duration
		for since := time.Duration(0); since < 4*week && learnedAfter == 0; since += c.every {
			from := start.Add(c.cleanFor + since)
			for range 3 { // each partition sees it
				e.consider(wait{from: from, to: from.Add(length), length: length, kind: c.of}, start)
			}
			if e.usual() == length {
				learnedAfter = max(since, 1)
			}
		}
		if learnedAfter != c.learnedAfter {
			t.Errorf("%s: learned after %v, want %v", c.name, learnedAfter, c.learnedAfter)
		}
	}
}
