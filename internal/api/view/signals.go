package view

import (
	"math"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"lagwatch/engine/measure"
	"lagwatch/engine/series"
)

// Signals are a subject's values, by name.
type Signals map[string]series.Value

// signalValues reads every signal of a subject, except those that name it.
func signalValues(s measure.Subject) Signals {
	values := make(Signals, len(measure.Catalogue))
	for signal, value := range s.Values() {
		if !signal.IsLabel {
			values[signal.Name] = value
		}
	}
	return values
}

func signalsNamed(names ...string) (signals []measure.Signal) {
	for _, name := range names {
		signals = append(signals, measure.Named(name))
	}
	return signals
}

// MarshalJSONTo writes what the library would. A list of all groups has half a million values, and reflection took most of its time.
func (s Signals) MarshalJSONTo(out *jsontext.Encoder) error {
	if s == nil {
		return out.WriteToken(jsontext.Null)
	}
	names := make([]string, 0, 64)
	for name := range s {
		names = append(names, name)
	}
	slices.Sort(names)

	_ = out.WriteToken(jsontext.BeginObject) // if the writer fails, so does the last token
	for _, name := range names {
		_ = out.WriteToken(jsontext.String(name))
		if v := s[name]; v.Text == "" && !math.IsNaN(v.Number) && !math.IsInf(v.Number, 0) {
			_ = out.WriteToken(jsontext.Float(v.Number))
		} else if err := json.MarshalEncode(out, v); err != nil {
			return err
		}
	}
	return out.WriteToken(jsontext.EndObject)
}
