package pattern

import (
	"errors"
	"regexp/syntax"
	"strings"
	"testing"
)

func TestOnlyAnAbsurdPatternIsRefused(t *testing.T) {
	for source, isRefused := range map[string]bool{
		"order-.*":                              false,
		`[a-zA-Z0-9._-]{1,249}`:                 false,
		`\pL{1,64}-\d{4}`:                       false,
		strings.Repeat("billing|search|", 270):  false,
		strings.Repeat(`team-a\..*|b-.+|`, 200): false,
		"(.?){1000}(.?){1000}!":                 true,
		strings.Repeat("x{1000}", 13):           true,
		strings.Repeat(".?", 2000):              true,
		`\pL{1000}`:                             true,
	} {
		if _, _, err := Whole(source); errors.Is(err, ErrTooCostly) != isRefused {
			t.Errorf("%.40s: %v", source, err)
		}
	}
}

func FuzzTheCostBoundsTheProgram(f *testing.F) {
	for _, seed := range []string{"a", "(a|bc){2,5}", "(){100}", `(?i)[a-z]{3,}\b`, "((a*)*|){9}", "a{0}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		cost, err := Cost(source)
		if err != nil || cost > MaxCost {
			return
		}
		parsed, _ := syntax.Parse(source, syntax.Perl)
		if program, err := syntax.Compile(parsed.Simplify()); err == nil && len(program.Inst) > 2*cost+4 {
			t.Errorf("it costs %d, and has %d instructions", cost, len(program.Inst))
		}
	})
}

func TestEffortAndCatchAlls(t *testing.T) {
	for source, want := range map[string]struct{ isFree, isCatchAll bool }{
		"ledger": {true, false}, "pay-.*": {true, false}, "a-.*|b-.*|cd": {true, false}, ".*": {true, true},
		".*-pay": {false, false}, "[a-z-]+": {false, true}, "pay|.+": {false, true}, "(pay)?.*": {false, true}, "a.*.*b.*": {false, false},
	} {
		re, _, _ := Whole(source)
		if (Effort(re) == 0) != want.isFree || IsCatchAll(re) != want.isCatchAll {
			t.Errorf("%s takes %d, and is a catch-all: %v", source, Effort(re), IsCatchAll(re))
		}
	}
}
