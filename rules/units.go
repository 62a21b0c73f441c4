package rules

import "fmt"

type kind uint8

const (
	broken kind = iota // already reported, so it fits anywhere
	truth
	number
	text
)

// A shape is what a part of an expression gives.
type shape struct {
	kind kind
	// Of a number: its power of time, 1 for a duration and -1 for a rate.
	power int
	bare  bool // written without a unit, so it fits a count, a ratio, a rate or its slope
	zero  bool // the literal 0, which fits any unit
}

func (u Unit) shape() shape {
	switch u {
	case Text:
		return shape{kind: text}
	case Rate:
		return shape{kind: number, power: -1}
	case Duration:
		return shape{kind: number, power: 1}
	default:
		return shape{kind: number}
	}
}

func (s shape) String() string {
	switch {
	case s.kind == truth:
		return "a condition"
	case s.kind == text:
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

// unify gives the shape of a sum of two numbers, if they can be added or compared.
func unify(a, b shape) (shape, bool) {
	switch {
	case a.zero, a.bare && !b.zero && b.power <= 0:
		return b, true
	case b.zero, b.bare && a.power <= 0:
		return a, true
	default:
		return a, a.power == b.power
	}
}

// product gives the shape of a*b, or of a/b when sign is -1.
func product(a, b shape, sign int) shape {
	return shape{kind: number, power: a.power + sign*b.power, bare: a.bare && b.bare}
}
