package view

import (
	"maps"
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
	const usually = 40 // a greater guess would double the size of the map
	values := make(Signals, usually)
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
	_ = out.WriteToken(jsontext.BeginObject) // if the writer fails, so does the last token
	for _, name := range s.names(make([]string, 0, 64)) {
		_ = out.WriteToken(jsontext.String(name))
		if v := s[name]; v.Text == "" && !math.IsNaN(v.Number) && !math.IsInf(v.Number, 0) {
			_ = out.WriteToken(jsontext.Float(v.Number))
		} else if err := json.MarshalEncode(out, v); err != nil {
			return err
		}
	}
	return out.WriteToken(jsontext.EndObject)
}

var catalogueNames = func() (names []string) {
	for _, signal := range measure.Catalogue {
		names = append(names, signal.Name)
	}
	return slices.Sorted(slices.Values(names))
}()

// names appends them in order. It need sort them only if a replica of a later release has a signal that this one lacks.
func (s Signals) names(names []string) []string {
	for _, name := range catalogueNames {
		if _, has := s[name]; has {
			names = append(names, name)
		}
	}
	if len(names) < len(s) {
		return slices.Sorted(maps.Keys(s))
	}
	return names
}

// UnmarshalJSONFrom is the counterpart of MarshalJSONTo.
func (s *Signals) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() != '{' {
		return json.UnmarshalDecode(in, (*map[string]series.Value)(s))
	}
	*s = Signals{}
	_, _ = in.ReadToken() // which PeekKind has seen
	for in.PeekKind() != '}' {
		token, err := in.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		(*s)[name], err = readValue(in)
		if err != nil {
			return err
		}
	}
	_, err := in.ReadToken()
	return err
}

func readValue(in *jsontext.Decoder) (series.Value, error) {
	if in.PeekKind() == '0' {
		token, err := in.ReadToken()
		if err != nil {
			return series.Value{}, err
		}
		return series.Value{Number: token.Float()}, nil
	}
	var v series.Value
	err := json.UnmarshalDecode(in, &v)
	return v, err
}
