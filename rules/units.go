package rules

import "fmt"

type kind uint8

const (
	kindInvalid kind = iota // the mistake is already reported, so this kind fits anywhere and causes no more
	kindCondition
	kindNumber
	kindText
)

// A valueType is the type of a part of an expression, including its unit if it is a number.
type valueType struct {
	kind kind

	power int  // the unit, as a power of seconds: 1 for a duration, 0 for a count or ratio, -1 for a rate
	bare  bool // the number was written without a unit, so it fits a count, a ratio, a rate or a rate's slope
	zero  bool // the number is the literal 0, which fits any unit
}

func (u Unit) valueType() valueType {
	switch u {
	case Text:
		return valueType{kind: kindText}
	case Rate:
		return valueType{kind: kindNumber, power: -1}
	case Duration:
		return valueType{kind: kindNumber, power: 1}
	default:
		return valueType{kind: kindNumber}
	}
}

func (s valueType) String() string {
	switch {
	case s.kind == kindCondition:
		return "a condition"
	case s.kind == kindText:
		return "text"
	case s.bare:
		return "a bare number"
	case s.power == 0:
		return "a count or ratio"
	case s.power == 1:
		return "a time"
	case s.power == -1:
		return "a rate"
	default:
		return fmt.Sprintf("in seconds to the power %d", s.power)
	}
}

// unify returns the type of the sum of two numbers, and whether their units let them be added or compared.
func unify(a, b valueType) (valueType, bool) {
	switch {
	case a.zero, a.bare && !b.zero && b.power <= 0:
		return b, true
	case b.zero, b.bare && a.power <= 0:
		return a, true
	default:
		return a, a.power == b.power
	}
}

// product returns the type of a*b if sign is 1, or of a/b if sign is -1.
func product(a, b valueType, sign int) valueType {
	return valueType{kind: kindNumber, power: a.power + sign*b.power, bare: a.bare && b.bare}
}
