package alerting

import (
	"math"
	"slices"

	"lagwatch/engine/series"
	"lagwatch/rules"
)

// A window is one signal's recent past on one subject. A subject keeps only the windows that its rules ask for,
// and calls such as avg_over(lag, 5m) and max_over(lag, 5m) share one.
type window struct {
	signal int
	series.Window
}

func (w *window) serves(call rules.Call) bool {
	return w.signal == call.Signal && w.Length() == series.Duration(call.Argument)
}

// windowFor gives nil if no rule has had the subject keep such a window.
func (s *Slate) windowFor(call rules.Call) *window {
	if s == nil {
		return nil
	}
	for i := range s.windows {
		if w := &s.windows[i]; w.serves(call) {
			return w
		}
	}
	return nil
}

// WindowResult answers a call such as max_over(lag, 5m).
func (s *Slate) WindowResult(call rules.Call) float64 {
	w := s.windowFor(call)
	if w == nil {
		return math.NaN()
	}
	stats := w.Stats()
	switch call.Func {
	case rules.MinOver:
		return stats.Min
	case rules.MaxOver:
		return stats.Max
	case rules.AvgOver:
		return stats.Mean
	case rules.StddevOver:
		return stats.Stddev
	default:
		return stats.Slope
	}
}

// sampleWindows adds the present values to the windows that a rule asks for, and starts those that the subject lacks.
func sampleWindows(s Subject, rule *Rule, now series.Timestamp) {
	for _, call := range rule.Windows() {
		slate := s.OpenSlate()
		w := slate.windowFor(call)
		if w == nil {
			slate.windows = append(slate.windows, window{signal: call.Signal, Window: series.NewWindow(series.Duration(call.Argument))})
			w = &slate.windows[len(slate.windows)-1]
		}
		w.Sample(now, s.Number(call.Signal))
	}
}

func (s *Slate) dropWindowsUnusedBy(ruleSet []*Rule) {
	s.windows = slices.DeleteFunc(s.windows, func(w window) bool {
		usesIt := func(r *Rule) bool { return slices.ContainsFunc(r.Windows(), w.serves) }
		return !slices.ContainsFunc(ruleSet, usesIt)
	})
}
