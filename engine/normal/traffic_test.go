package normal

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestSilenceCountsOnlyInHoursThatHaveAlwaysBeenBusy(t *testing.T) {
	const poll = time.Minute
	r := rand.New(rand.NewPCG(15, 16))
	for range 20 {
		var traffic Traffic
		opensAt, openFor := upTo(r, day), 6*time.Hour+upTo(r, 10*time.Hour)
		stopsAt := 3*week + opensAt + 2*time.Hour + upTo(r, openFor-5*time.Hour)
		for since := time.Duration(0); since < stopsAt+30*time.Minute; since += poll {
			now := start.Add(since)
			isOpen := (since+day-opensAt)%day < openFor
			traffic.Note(now, isOpen && since < stopsAt, 5*poll)
			if since < stopsAt && traffic.SilentFor(now) > 0 {
				t.Fatalf("open for %v from %v, it is said to have stopped after %v", openFor, opensAt, since)
			}
		}
		if got := traffic.SilentFor(start.Add(stopsAt + 30*time.Minute)); (got - 30*time.Minute).Abs() > poll {
			t.Fatalf("open for %v from %v, half an hour's silence from %v is given as %v", openFor, opensAt, stopsAt, got)
		}
	}
}

func TestTimeThatWasNotPolledIsNoSilence(t *testing.T) {
	var traffic Traffic
	now := start
	for ; now.Sub(start) < 4*day; now = now.Add(time.Minute) {
		traffic.Note(now, true, 5*time.Minute)
	}
	now = now.Add(time.Hour)
	traffic.Note(now, false, 5*time.Minute)
	if got := traffic.SilentFor(now); got != 0 {
		t.Errorf("an hour of blindness is given as a silence of %v", got)
	}
}
