package rules

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A literal is a number with a suffix, such as 1h30m or 2M, which expr's lexer cannot read.
type literal struct {
	text     string
	value    float64 // seconds, for a duration
	duration bool
}

const decimal = `(?:\d[\d_]*(?:\.\d+)?|\.\d+)`

var (
	durationPart    = regexp.MustCompile(`(` + decimal + `)(ms|s|m|h|d)`)
	durationPattern = regexp.MustCompile(`^(?:` + durationPart.String() + `)+$`)
	sizePattern     = regexp.MustCompile(`^(` + decimal + `)(k|M)$`)
	numberPattern   = regexp.MustCompile(`^` + decimal + `(?:[eE][-+]?\d+)?$`)

	// tokenPattern captures numbers. It also matches strings, comments and names, so that digits in them are skipped.
	tokenPattern = regexp.MustCompile(`(?s)"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`[^`]*`" + // strings
		`|//[^\n]*|/\*.*?\*/` + // comments
		`|[\pL_$][\pL\d_$]*` + // names
		`|(` + decimal + `(?:[eE][-+]\d+)?(?:[\pL\d_]|\.\d)*)`) // a number, with any suffix

	multipliers = map[string]float64{"ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400, "k": 1e3, "M": 1e6}
)

func parseLiteral(text string) (literal, bool) {
	l := literal{text: text, duration: durationPattern.MatchString(text)}
	parts := sizePattern.FindAllStringSubmatch(text, 1)
	if l.duration {
		parts = durationPart.FindAllStringSubmatch(text, -1)
	}
	for _, part := range parts {
		n, err := strconv.ParseFloat(strings.ReplaceAll(part[1], "_", ""), 64)
		if err != nil {
			return l, false
		}
		l.value += n * multipliers[part[2]]
	}
	return l, len(parts) > 0
}

// maskLiterals overwrites each literal with a float of the same width, so that expr can parse the text and its
// positions still fit what the author wrote. It returns the literals by rune offset.
func maskLiterals(source string) (masked string, literals map[int]literal, mistakes []mistake) {
	out := []byte(source)
	literals = map[int]literal{}
	for _, match := range tokenPattern.FindAllStringSubmatchIndex(source, -1) {
		from, to := match[2], match[3]
		if from < 0 || numberPattern.MatchString(source[from:to]) {
			continue
		}
		offset := utf8.RuneCountInString(source[:from])
		l, ok := parseLiteral(source[from:to])
		if !ok {
			message := fmt.Sprintf("cannot read %.40q; "+
				"write a time as 250ms, 90s, 5m, 1h30m or 2d, and a count as 500, 1k or 2M", l.text)
			mistakes = append(mistakes, mistake{offset, message})
			continue
		}
		literals[offset] = l
		copy(out[from:to], "0."+strings.Repeat("0", to-from))
	}
	return string(out), literals, mistakes
}
