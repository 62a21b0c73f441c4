package rules

import "slices"

// A frozen subject holds the values that one condition reads, as they once were.
type frozen struct {
	condition *Condition
	numbers   []float64 // of its signals, and then of its calls
	texts     []string  // of its signals; nil if none is text
}

// Freeze copies what a condition reads of a subject. The copy can be evaluated later, on another goroutine.
func (e *Evaluator) Freeze(c *Condition, subject Subject) Subject {
	f := &frozen{condition: c, numbers: make([]float64, len(c.signals), len(c.signals)+len(c.calls))}
	for i, signal := range c.signals {
		if e.catalogue[signal].Unit != Text {
			f.numbers[i] = subject.Number(signal)
			continue
		}
		if f.texts == nil {
			f.texts = make([]string, len(c.signals))
		}
		f.texts[i] = subject.Text(signal)
	}
	for _, call := range c.calls {
		f.numbers = append(f.numbers, subject.Call(call.Call))
	}
	return f
}

func (f *frozen) Number(signal int) float64 {
	return f.numbers[slices.Index(f.condition.signals, signal)]
}

func (f *frozen) Text(signal int) string { return f.texts[slices.Index(f.condition.signals, signal)] }

func (f *frozen) Call(call Call) float64 {
	i := slices.IndexFunc(f.condition.calls, func(named namedCall) bool { return named.Call == call })
	return f.numbers[len(f.condition.signals)+i]
}
