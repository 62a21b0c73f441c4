package engine

import (
	"math"
	"slices"
)

// A ranking is one topic's known lags and produce rates in order, so that each of its
// partitions can be compared with the others for the cost of one sort.
type ranking struct {
	of          *subscription // nil once a reading has changed
	lags, rates []float64
}

func (e *Engine) ranked(s *subscription) *ranking {
	r := &e.ranking
	if r.of == s {
		return r
	}
	r.of = s
	r.lags = r.lags[:0]
	r.rates = r.rates[:0]
	for _, p := range s.positions {
		r.lags, r.rates = appendKnown(r.lags, p.reading.lag), appendKnown(r.rates, p.reading.produceRate)
	}
	slices.Sort(r.lags)
	slices.Sort(r.rates)
	return r
}

func appendKnown(values []float64, n float64) []float64 {
	if math.IsNaN(n) {
		return values
	}
	return append(values, n)
}

// skew compares a value with the median of the others. sorted holds them all, itself too.
func skew(value float64, sorted []float64) float64 {
	others := len(sorted) - 1
	switch {
	case math.IsNaN(value):
		return nan
	case others == 0:
		return 1
	}
	self, _ := slices.BinarySearch(sorted, value)
	other := func(i int) float64 {
		if i >= self {
			i++
		}
		return sorted[i]
	}
	return value / max(1, (other((others-1)/2)+other(others/2))/2)
}

func (s *subject) maxSkew() float64 {
	most := nan
	for sub := range s.subscriptions() {
		if lags := s.engine.ranked(sub).lags; len(lags) > 0 {
			greatest(&most, skew(lags[len(lags)-1], lags))
		}
	}
	return most
}

// lagQuantile interpolates between partitions, as Prometheus's quantile does between series.
func (s *subject) lagQuantile(q float64) float64 {
	lags := s.engine.lags[:0]
	for p := range s.positions() {
		lags = appendKnown(lags, p.reading.lag)
	}
	s.engine.lags = lags
	if len(lags) == 0 {
		return nan
	}
	slices.Sort(lags)
	rank := q * float64(len(lags)-1)
	below, above := lags[int(rank)], lags[int(math.Ceil(rank))]
	return below + (above-below)*(rank-math.Floor(rank))
}
