package engine

import (
	"slices"

	"lagwatch/engine/series"
)

// A sortedTopic holds the known lags and produce rates of one subscription's partitions, each in order.
// With it, every partition can be compared with the others for the cost of one sort.
//
// They are kept while a step's events remove partitions. So when a topic's offsets are deleted together, each alert
// that resolves still gives the skew that its partition had.
type sortedTopic struct {
	of          *subscription // nil once a reading may have changed or gone
	lags, rates []float64
}

func (e *Engine) sortTopic(s *subscription) *sortedTopic {
	sorted := &e.sorted
	if sorted.of == s {
		return sorted
	}
	*sorted = sortedTopic{of: s, lags: sorted.lags[:0], rates: sorted.rates[:0]}
	for _, p := range s.positions {
		sorted.lags = series.AppendKnown(sorted.lags, p.reading.lag)
		sorted.rates = series.AppendKnown(sorted.rates, p.reading.produceRate)
	}
	slices.Sort(sorted.lags)
	slices.Sort(sorted.rates)
	return sorted
}

func (e *Engine) lagSkew(s *subscription, p *position) float64 {
	return series.Skew(p.reading.lag, e.sortTopic(s).lags)
}

func (e *Engine) trafficSkew(s *subscription, p *position) float64 {
	return series.Skew(p.reading.produceRate, e.sortTopic(s).rates)
}

func (s *subject) maxSkew() float64 {
	greatest := nan
	for sub := range s.subscriptions() {
		if lags := s.engine.sortTopic(sub).lags; len(lags) > 0 {
			greatest = series.Max(greatest, series.Skew(lags[len(lags)-1], lags))
		}
	}
	return greatest
}

func (s *subject) lagQuantile(q float64) float64 {
	lags := s.engine.lags[:0]
	for p := range s.positions() {
		lags = series.AppendKnown(lags, p.reading.lag)
	}
	s.engine.lags = lags // so that the next call reuses the memory
	slices.Sort(lags)
	return series.Quantile(q, lags)
}
