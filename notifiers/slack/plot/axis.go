package plot

import (
	"math"
	"strconv"
	"time"
)

// roundUp gives the top of an axis: a round number whose half is round too. It is at least 2.
func roundUp(greatest float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(max(greatest, 2))))
	for _, multiple := range []float64{1, 2, 3, 4, 6, 8} {
		if top := multiple * power; top >= max(greatest, 2) {
			return top
		}
	}
	return 10 * power
}

// compact writes a round number in a few characters: 150, 1.5k, 20M.
func compact(n float64) string {
	prefixes := []string{"", "k", "M", "G", "T", "P", "E"}
	i := 0
	for n >= 1000 && i < len(prefixes)-1 {
		n /= 1000
		i++
	}
	return strconv.FormatFloat(n, 'g', 3, 64) + prefixes[i]
}

// ticks gives a few round times between two others, and the layout that tells them apart.
func ticks(from, to time.Time) (times []time.Time, layout string) {
	const mostGaps = 4
	step := 20 * time.Second
	for _, longer := range []time.Duration{1, 2, 5, 10, 15, 30, 60} {
		if to.Sub(from) > mostGaps*step {
			step = longer * time.Minute
		}
	}
	for at := from.Add(step - 1).Truncate(step); !at.After(to); at = at.Add(step) {
		times = append(times, at)
	}
	if step < time.Minute {
		return times, time.TimeOnly
	}
	return times, "15:04"
}
