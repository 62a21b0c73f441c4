package yamldoc

import (
	"strings"
	"testing"
)

func TestASyntaxErrorNamesItsOwnLine(t *testing.T) {
	before := "rules:\n" + strings.Repeat("  - alert: A\n    labels: {a: b,\n      c: d}\n", 10) + "  - alert: B\n"
	const after, want = "  - alert: C\n    expr: lag > 0\n", 33
	for _, line := range []string{
		"   expr: lag > 0",
		" - alert: D",
		"\texpr: lag > 0",
		"    expr: a: b",
		"    expr lag",
		"    labels: {a: b",
		"    labels: [a, b}",
		`    expr: "lag > 0`,
		`    expr: "a" b`,
		`    expr: "\q"`,
		"    expr: *nowhere",
		"    expr: @a",
		"    summary: {{ .group }} is behind",
	} {
		d := &Document{Name: "f"}
		d.Roots([]byte(before + line + "\n" + after))
		if problems := Problems(d.Err()); len(problems) != 1 || problems[0].Line != want {
			t.Errorf("%q: %v", line, d.Err())
		}
	}
}
