package series

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func TestACodeKeepsThreeDigits(t *testing.T) {
	for n := range 500 {
		if got := CodeOf(float64(n)).Value(); got != float64(n) {
			t.Fatalf("%d comes back as %v", n, got)
		}
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		value := math.Pow(10, 14*r.Float64()-2)
		if got := CodeOf(value).Value(); math.Abs(got/value-1) > 0.006 {
			t.Fatalf("%v comes back as %v", value, got)
		}
	}
	if !math.IsNaN(CodeOf(math.NaN()).Value()) || CodeOf(math.Inf(1)) != math.MaxUint16 {
		t.Error("unknown or infinity is lost")
	}
}

func TestWhatIsUsualGoesByTheDayAndThenByTheWeek(t *testing.T) {
	const day = 24 * time.Hour
	monday := TimestampOf(time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC))
	traffic := func(since time.Duration) float64 {
		switch {
		case since/day == 21:
			return 0 // an outage, on the fourth Monday
		case since%day < 9*time.Hour:
			return 10
		case since/day%7 == 0:
			return 400
		default:
			return 100
		}
	}
	want := map[time.Duration]float64{
		2*day + 12*time.Hour: math.NaN(), 3*day + 2*time.Hour: 10, 3*day + 12*time.Hour: 100,
		7*day + 12*time.Hour: 100, 14*day + 12*time.Hour: 400, 15*day + 12*time.Hour: 100, 28*day + 12*time.Hour: 400,
		42*day + 12*time.Hour: 400,
	}
	var w Weeks
	for since := time.Duration(0); since < 43*day; since += time.Minute {
		w.Sample(monday.Add(since), traffic(since))
		wanted, isAsked := want[since]
		if got := w.Usual(monday.Add(since)); isAsked && got != wanted && (!math.IsNaN(got) || !math.IsNaN(wanted)) {
			t.Errorf("after %v it is %v, want %v", since, got, wanted)
		}
	}
	if cap(w.Codes) > 2*keptHours || !math.IsNaN(w.Usual(monday.Add(100*day))) {
		t.Errorf("it keeps %d bytes, or keeps them too long", cap(w.Codes))
	}
}
