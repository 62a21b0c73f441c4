package series

import "math"

// A Code is a value that is not negative, in two bytes, to about three digits. Codes are stored, so this must not change.
// A greater value never has a smaller code, and the zero Code is unknown.
type Code uint16

const (
	leastCoded   = 1e-3 // anything less counts as 0
	codesPerUnit = 1800 // of the natural logarithm, which reaches past 10^12
)

// CodeOf rounds a value.
func CodeOf(value float64) Code {
	switch {
	case math.IsNaN(value):
		return 0
	case value < leastCoded:
		return 1
	default:
		return Code(min(2+math.Round(codesPerUnit*math.Log(value/leastCoded)), math.MaxUint16))
	}
}

// Value gives three digits, so that a small whole number comes back exactly.
func (c Code) Value() float64 {
	if c < 2 {
		return [...]float64{math.NaN(), 0}[c]
	}
	value := leastCoded * math.Exp(float64(c-2)/codesPerUnit)
	spareDigits := int(math.Floor(math.Log10(value))) - 2
	if spareDigits >= 0 {
		return math.Round(value/math.Pow10(spareDigits)) * math.Pow10(spareDigits)
	}
	return math.Round(value*math.Pow10(-spareDigits)) / math.Pow10(-spareDigits)
}
