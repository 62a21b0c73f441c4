package series

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var trailStart = TimestampOf(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))

// A walker is the owner of a trail.
type walker struct {
	last   Sample
	trail  Trail
	needed time.Duration // 0 for all of the past
}

func (w *walker) Add(s Sample, now Timestamp) {
	if w.last.At != 0 {
		w.trail.Add(w.last, s, now, now.Add(-cmp.Or(w.needed, time.Duration(now))))
	}
	w.last = s
}

func (w *walker) AppendTo(h History) History { return w.trail.AppendTo(h, w.last) }

func TestATrailReachesBackNoFurtherThanIsNeeded(t *testing.T) {
	w := walker{needed: time.Hour}
	for second := 0; second < 7*24*3600; second += 5 {
		at := trailStart.Add(time.Duration(second) * time.Second)
		w.Add(Sample{At: at, Offset: int64(second)}, at)
		if span := at.Sub(w.AppendTo(nil)[0].At); second > 3600 && (span < time.Hour || span > 12*time.Hour) {
			t.Fatalf("after %d s, it reaches back for %v", second, span)
		}
	}
}

func TestATrailKeepsWhatAHistoryWould(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var short walker
		var long History
		s := Sample{At: trailStart, Offset: random.Int64N(1 << 62)}
		for range 100 {
			s.At = s.At.Add(time.Duration(1+random.IntN(1<<random.IntN(18))) * time.Millisecond)
			s.Offset += random.Int64N(1 << random.IntN(20))
			short.Add(s, s.At)
			long.Add(s, TrailSamples)
			if got := short.AppendTo(nil); !slices.Equal(got, long) {
				t.Fatalf("seed %d:\n got %v\nwant %v", seed, got, long)
			}
		}
	}
}

func TestATrailForgetsWhatIsOutOfItsReach(t *testing.T) {
	for name, test := range map[string]struct {
		every   time.Duration
		offsets int64
		want    int
	}{
		"months":            {30 * 24 * time.Hour, 1, TrailSamples},
		"billions":          {time.Minute, 3e9, TrailSamples},
		"a long pause":      {50 * 24 * time.Hour, 1, 1},
		"one enormous jump": {time.Minute, math.MaxInt64 / 20, 1},
	} {
		var h walker
		var all History
		for i := range int64(10) {
			all = append(all, Sample{At: trailStart.Add(time.Duration(i) * test.every), Offset: i * test.offsets})
			h.Add(all.Last(), all.Last().At)
		}
		if got := h.AppendTo(nil); !slices.Equal(got, all[len(all)-test.want:]) {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestAPastThatIsLoadedAtOnceKeepsItsStall(t *testing.T) {
	now := trailStart.Add(time.Hour)
	stalled, resumed := now.Add(-20*time.Minute), now.Add(-15*time.Minute)
	var h walker
	var offset int64
	for at := trailStart; at <= now; at = at.Add(5 * time.Second) {
		if at <= stalled || at > resumed {
			offset += 500
			h.Add(Sample{At: at, Offset: offset}, now)
		}
	}
	samples := h.AppendTo(nil)
	if during, lately := samples.Rate(stalled, resumed), samples.Rate(now.Add(-time.Minute), now); during > 2 || lately != 100 {
		t.Errorf("%v a second while it stood still, and %v at the end", during, lately)
	}
}
