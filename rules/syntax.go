package rules

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/file"
)

// syntaxHints lists the common causes of a syntax error. The first pattern that the expression matches gives the hint.
var syntaxHints = []struct {
	pattern *regexp.Regexp
	hint    string
}{
	{regexp.MustCompile(`\b(AND|OR|NOT|IN)\b`), "write and, or, not and in in lower case"},
	{regexp.MustCompile(`=>|=<`), "write >= or <="},
	{regexp.MustCompile(`[^=!<>]=[^=]`), "compare with =="},
	{regexp.MustCompile(`\d\s*%`), "write a share as a number, such as 0.5"},
	{
		regexp.MustCompile(`\d\s+(ms|s|m|h|d|k|M|sec\w*|min\w*|hours?)\b`),
		"write a number and its unit as one word, such as 5m",
	},
	{regexp.MustCompile(`\d,\d{3}`), "write large numbers without commas, as in 100000 or 100k"},
	{regexp.MustCompile(`[“”‘’]`), `use straight quotes (")`},
	{regexp.MustCompile(`[^&]&[^&]|[^|]\|[^|]`), "join conditions with && or ||"},
}

func syntaxHint(source string) string {
	for _, common := range syntaxHints {
		if common.pattern.MatchString(source) {
			return common.hint
		}
	}
	return "an expression looks like: lag_time > 1m && lag > 1k"
}

// syntaxMistake rewords an error from expr for the rule's author, and adds a hint.
func syntaxMistake(source string, literals map[int]literal, err error) mistake {
	m := mistake{message: err.Error()}
	var located *file.Error
	if errors.As(err, &located) {
		m = mistake{min(located.From, utf8.RuneCountInString(source)), located.Message}
	}

	// expr quotes the float that masked a literal. Quote what the author wrote.
	if l, masked := literals[m.offset]; masked && strings.HasPrefix(m.message, "unexpected token Number") {
		m.message = "unexpected " + l.text
	}
	if strings.Contains(m.message, "maximum allowed nodes") {
		return mistake{0, fmt.Sprintf("the expression has more than %d parts; split the rule", maxExprNodes)}
	}

	m.message += "; " + syntaxHint(source)
	return m
}
