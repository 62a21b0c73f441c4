package series

import (
	"encoding/json"
	"math"
)

// A Value is a signal's value. It is Text if that is set, and otherwise Number. Times are in seconds,
// and NaN is unknown. JSON has neither NaN nor infinity, so there they are written as null and "+Inf".
type Value struct {
	Number float64
	Text   string
}

// MarshalJSON implements [json.Marshaler].
func (v Value) MarshalJSON() ([]byte, error) {
	switch {
	case v.Text != "":
		return json.Marshal(v.Text)
	case math.IsNaN(v.Number):
		return []byte("null"), nil
	case math.IsInf(v.Number, 1):
		return []byte(`"+Inf"`), nil
	default:
		return json.Marshal(v.Number)
	}
}

// UnmarshalJSON implements [json.Unmarshaler].
func (v *Value) UnmarshalJSON(data []byte) error {
	*v = Value{Number: math.NaN()}
	switch {
	case string(data) == `"+Inf"`:
		v.Number = math.Inf(1)
		return nil
	case data[0] == '"':
		return json.Unmarshal(data, &v.Text)
	default:
		return json.Unmarshal(data, &v.Number)
	}
}
