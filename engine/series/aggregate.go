package series

import (
	"math"
	"slices"
)

// Sum adds two values, and leaves out one that is unknown. The result is unknown only if both are.
func Sum(total, value float64) float64 {
	switch {
	case math.IsNaN(total):
		return value
	case math.IsNaN(value):
		return total
	default:
		return total + value
	}
}

// Max gives the greater of two values. The result is unknown only if both are.
func Max(greatest, value float64) float64 {
	if value > greatest || math.IsNaN(greatest) {
		return value
	}
	return greatest
}

// Min gives the lesser of two values. The result is unknown only if both are.
func Min(least, value float64) float64 {
	if value < least || math.IsNaN(least) {
		return value
	}
	return least
}

// AppendKnown appends a value unless it is unknown.
func AppendKnown(values []float64, value float64) []float64 {
	if math.IsNaN(value) {
		return values
	}
	return append(values, value)
}

// Skew divides a value by the median of the others, or by 1 if that median is less.
// sorted holds all the values, this one too. With no others, the skew is 1. That includes an empty list,
// because an alert can still name a partition that has been removed from its topic.
func Skew(value float64, sorted []float64) float64 {
	others := len(sorted) - 1
	switch {
	case math.IsNaN(value):
		return math.NaN()
	case others <= 0:
		return 1
	}
	self, _ := slices.BinarySearch(sorted, value)
	other := func(i int) float64 {
		if i >= self {
			i++
		}
		return sorted[i]
	}
	median := (other((others-1)/2) + other(others/2)) / 2
	return value / max(1, median)
}

// Quantile interpolates between sorted values, as Prometheus's quantile does. It is unknown if there are none.
func Quantile(q float64, sorted []float64) float64 {
	if len(sorted) == 0 {
		return math.NaN()
	}
	rank := q * float64(len(sorted)-1)
	below := sorted[int(rank)]
	above := sorted[int(math.Ceil(rank))]
	return below + (above-below)*(rank-math.Floor(rank))
}
