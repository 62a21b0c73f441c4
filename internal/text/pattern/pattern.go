// Package pattern compiles the regular expressions that users write, within a limit on what they cost.
//
// A pattern's length does not bound its cost: x{1000} is seven bytes, and compiles to a thousand instructions.
package pattern

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
)

const (
	// MaxCost is the most that one pattern may cost. Plain text costs 1 a character.
	MaxCost = 12_000

	// A choice, such as ? or *, costs more than a character, because matching must follow both of its ways.
	choiceCost = 20
	// A class such as \pL has hundreds of ranges, of which each copy of it may get a table.
	rangesPerCost = 8
)

// ErrTooCostly is the error for a pattern that costs more than MaxCost.
var ErrTooCostly = fmt.Errorf("the pattern costs more than %d, with its repeats written out; use * or + in place of {n}", MaxCost)

// Cost gives a measure of the memory that a pattern needs, and of the time that it takes to match. It compiles nothing.
func Cost(source string) (int, error) {
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return 0, err
	}
	return costOf(parsed), nil
}

// costOf cannot overflow, since the parser refuses repeats that multiply to more than 1,000.
func costOf(re *syntax.Regexp) int {
	cost := 0
	for _, sub := range re.Sub {
		cost += costOf(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpCharClass:
		return 1 + len(re.Rune)/2/rangesPerCost
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest:
		return cost + choiceCost
	case syntax.OpRepeat:
		if re.Max < 0 {
			return cost*max(1, re.Min) + choiceCost
		}
		return max(1, cost*re.Max) + choiceCost*(re.Max-re.Min)
	default:
		return cost + max(1, len(re.Sub))
	}
}

// Anchored gives the pattern that matches a whole name where source matches.
func Anchored(source string) string { return `^(?s:` + source + `)$` }

// CostOfWhole is Cost for a pattern that must match a whole name. Its error says what a pattern is.
func CostOfWhole(source string) (int, error) {
	// Parse it without anchors too, since one like "a)|(b" would be valid inside them, and escape them.
	cost, err := Cost(source)
	if err == nil {
		_, err = syntax.Parse(Anchored(source), syntax.Perl)
	}
	if err != nil {
		return 0, fmt.Errorf(`%w; a pattern is a regular expression, such as "order-.*"`, err)
	}
	return cost, nil
}

// Whole compiles a pattern that must match a whole name, and gives its cost.
func Whole(source string) (*regexp.Regexp, int, error) {
	cost, err := CostOfWhole(source)
	if err != nil {
		return nil, 0, err
	}
	if cost > MaxCost {
		return nil, 0, ErrTooCostly
	}
	re, err := regexp.Compile(Anchored(source))
	return re, cost, err
}

// Effort is Cost for time alone. A name, or the start of one followed by .*, takes none to speak of. re may be nil.
func Effort(re *regexp.Regexp) int {
	if re == nil {
		return 0
	}
	parsed, _ := syntax.Parse(re.String(), syntax.Perl) // it has been compiled
	return effortOf(parsed)
}

// effortOf takes a part of a pattern after which the name must end.
func effortOf(re *syntax.Regexp) (effort int) {
	switch {
	case re.Op == syntax.OpLiteral, re.Op == syntax.OpStar && re.Sub[0].Op == syntax.OpAnyChar:
		return 0
	case re.Op == syntax.OpAlternate || re.Op == syntax.OpCapture:
		for _, sub := range re.Sub {
			effort += effortOf(sub)
		}
		return effort
	case re.Op != syntax.OpConcat:
		return costOf(re)
	}

	isFixed := func(sub *syntax.Regexp) bool {
		return sub.Op == syntax.OpLiteral || sub.Op == syntax.OpBeginText || sub.Op == syntax.OpEndText
	}
	loose := slices.IndexFunc(re.Sub, func(sub *syntax.Regexp) bool { return !isFixed(sub) })
	switch {
	case loose < 0:
		return 0
	case slices.ContainsFunc(re.Sub[loose+1:], func(sub *syntax.Regexp) bool { return sub.Op != syntax.OpEndText }):
		return costOf(re)
	default:
		return effortOf(re.Sub[loose])
	}
}

// IsCatchAll reports whether a pattern can match a name without spelling out any part of it, as .* and [a-z-]+ do.
func IsCatchAll(re *regexp.Regexp) bool {
	parsed, _ := syntax.Parse(re.String(), syntax.Perl) // it has been compiled
	return !spellsOut(parsed)
}

func spellsOut(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral:
		return true
	case syntax.OpAlternate:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !spellsOut(sub) })
	case syntax.OpStar, syntax.OpQuest:
		return false
	default:
		return slices.ContainsFunc(re.Sub, spellsOut)
	}
}
