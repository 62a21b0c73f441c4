package engine

import (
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
func (s *subject) windowFor(call rules.Call) *window {
	for _, w := range s.windows() {
		if w.serves(call) {
			return w
		}
	}
	return nil
}

func (s *subject) windowResult(call rules.Call) float64 {
	w := s.windowFor(call)
	if w == nil {
		return nan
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

// sampleWindows adds the present values to the subject's windows, and starts the windows that it lacks.
func (s *subject) sampleWindows() {
	for _, rule := range s.rules() {
		for _, call := range rule.Windows() {
			w := s.windowFor(call)
			if w == nil {
				w = &window{signal: call.Signal, Window: series.NewWindow(series.Duration(call.Argument))}
				s.state().windows = append(s.state().windows, w)
			}
			w.Sample(s.engine.now, s.Number(call.Signal))
		}
	}
}

// pauseWindows is for a subject that is not judged. Its windows count the time until their next sample as unknown.
func (s *subject) pauseWindows() {
	for _, w := range s.windows() {
		w.Pause()
	}
}
