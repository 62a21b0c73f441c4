package series

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var shortStart = TimestampOf(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))

func TestAShortHistoryKeepsWhatAHistoryWould(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var short ShortHistory
		var long History
		s := Sample{At: shortStart, Offset: random.Int64N(1 << 62)}
		for range 100 {
			s.At = s.At.Add(time.Duration(random.IntN(1<<random.IntN(18))) * time.Millisecond)
			s.Offset += random.Int64N(1 << random.IntN(20))
			short.Add(s, s.At)
			long.Add(s, ShortSamples)
			if got := short.AppendTo(nil); !slices.Equal(got, long) {
				t.Fatalf("seed %d:\n got %v\nwant %v", seed, got, long)
			}
		}
	}
}

func TestAShortHistoryForgetsWhatIsOutOfItsReach(t *testing.T) {
	for name, test := range map[string]struct {
		every   time.Duration
		offsets int64
		want    int
	}{
		"months":            {20 * 24 * time.Hour, 1, 3},
		"billions":          {time.Minute, 1e9, 5},
		"one enormous jump": {time.Minute, math.MaxInt64 / 20, 1},
	} {
		var h ShortHistory
		var all History
		for i := range int64(10) {
			all = append(all, Sample{At: shortStart.Add(time.Duration(i) * test.every), Offset: i * test.offsets})
			h.Add(all.Last(), all.Last().At)
		}
		if got := h.AppendTo(nil); !slices.Equal(got, all[len(all)-test.want:]) {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestAPastThatIsLoadedAtOnceKeepsItsStall(t *testing.T) {
	now := shortStart.Add(time.Hour)
	stalled, resumed := now.Add(-20*time.Minute), now.Add(-15*time.Minute)
	var h ShortHistory
	var offset int64
	for at := shortStart; at <= now; at = at.Add(5 * time.Second) {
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

func TestAWindowKeepsBucketsOnlyWhileItsValuesDiffer(t *testing.T) {
	w := NewWindow(time.Minute)
	for second := range 300 {
		value := 0.0
		if second == 100 {
			value = 60
		}
		w.Sample(shortStart.Add(time.Duration(second)*time.Second), value)
		if want := second >= 100 && second < 165; (w.past != nil) != want {
			t.Fatalf("after %d s, it should keep buckets: %v", second, want)
		}
		if stats := w.Stats(); (second == 130 && math.Abs(stats.Mean-1) > 1e-9) || (second == 200 && stats != Stats{}) {
			t.Errorf("after %d s: %+v", second, stats)
		}
	}
}
