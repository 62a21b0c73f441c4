package measure

import (
	"slices"

	"lagwatch/engine/model"
	"lagwatch/engine/series"
)

// A sortedTopic holds the known lags and produce rates of one subscription's partitions, each in order.
// With it, every partition can be compared with the others for the cost of one sort.
//
// They are kept while a step's events remove partitions. So when a topic's offsets are deleted together, each alert
// that resolves still gives the skew that its partition had.
type sortedTopic struct {
	of          *model.Subscription // nil once it is out of date
	lags, rates []float64
}

// ForgetOrder is called once a reading may have changed or gone.
func (m *Meter) ForgetOrder() { m.sorted.of = nil }

func (m *Meter) sortTopic(s *model.Subscription) *sortedTopic {
	sorted := &m.sorted
	if sorted.of == s {
		return sorted
	}
	*sorted = sortedTopic{of: s, lags: sorted.lags[:0], rates: sorted.rates[:0]}
	for _, p := range s.Positions {
		sorted.lags = series.AppendKnown(sorted.lags, p.Lag)
		sorted.rates = series.AppendKnown(sorted.rates, p.ProduceRate())
	}
	slices.Sort(sorted.lags)
	slices.Sort(sorted.rates)
	return sorted
}

func (m *Meter) lagSkew(s *model.Subscription, p *model.Position) float64 {
	return series.Skew(p.Lag, m.sortTopic(s).lags)
}

// TrafficSkew compares a partition's produce rate with those of its topic's others.
func (m *Meter) TrafficSkew(s *model.Subscription, p *model.Position) float64 {
	return series.Skew(p.ProduceRate(), m.sortTopic(s).rates)
}

func (s *Subject) maxSkew() float64 {
	greatest := nan
	for sub := range s.Subscriptions() {
		if lags := s.Meter.sortTopic(sub).lags; len(lags) > 0 {
			greatest = series.Max(greatest, series.Skew(lags[len(lags)-1], lags))
		}
	}
	return greatest
}

func (s *Subject) lagQuantile(q float64) float64 {
	lags := s.Meter.lags[:0]
	for p := range s.Positions() {
		lags = series.AppendKnown(lags, p.Lag)
	}
	s.Meter.lags = lags // so that the next call reuses the memory
	slices.Sort(lags)
	return series.Quantile(q, lags)
}
