// Package human writes numbers and untrusted names for people to read.
package human

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

const unknown = "unknown"

// Seconds gives a time in its two largest units, as a rule would write it: 250ms, 1m30s, 2d4h.
func Seconds(s float64) string {
	const tenYears = 3650 * 86400
	switch {
	case math.IsNaN(s):
		return unknown
	case s < 0:
		return "-" + Seconds(-s)
	case s > tenYears:
		return "∞"
	case s >= 0.0005 && s < 0.9995:
		return fmt.Sprintf("%.0fms", s*1000)
	}
	whole := int64(math.Round(s))
	for _, u := range []struct {
		large, small int64
		names        string
	}{{86400, 3600, "dh"}, {3600, 60, "hm"}, {60, 1, "ms"}} {
		if whole < u.large {
			continue
		}
		text := fmt.Sprintf("%d%c", whole/u.large, u.names[0])
		if rest := whole % u.large / u.small; rest > 0 {
			text += fmt.Sprintf("%d%c", rest, u.names[1])
		}
		return text
	}
	return fmt.Sprintf("%ds", whole)
}

// Number groups thousands, and keeps decimals only where they matter: 12,345 and 0.25.
func Number(n float64) string {
	switch {
	case math.IsNaN(n):
		return unknown
	case math.IsInf(n, 0):
		return "∞"
	case math.Abs(n) >= 10:
		return humanize.Commaf(math.Round(n))
	}
	twoDigits, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'g', 2, 64), 64)
	return strconv.FormatFloat(twoDigits, 'f', -1, 64)
}

// Rate gives records a second.
func Rate(n float64) string {
	if math.IsNaN(n) {
		return unknown
	}
	return Number(n) + "/s"
}

// Count gives a number of things: "1 record", "2,000 records".
func Count(n float64, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return Number(n) + " " + thing
}

// List joins items with commas, and counts those beyond the limit.
func List(items []string, limit int) string {
	if len(items) > limit {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
	}
	return strings.Join(items, ", ")
}

// Printable escapes what could move a terminal's cursor, start a line or reorder text.
// Any Kafka client can choose its group and client ids.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Shorten cuts text to at most limit runes, and marks the cut.
func Shorten(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:limit-1]) + "…"
}
