// Package human formats numbers, durations and untrusted names for people to read, in alerts and in the terminal.
// NaN is written as "unknown".
package human

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

const unknown = "unknown"

// unitPairs lists each unit of time with the next smaller one, in seconds, largest first.
var unitPairs = []struct {
	large, small         int64
	largeName, smallName string
}{
	{86400, 3600, "d", "h"},
	{3600, 60, "h", "m"},
	{60, 1, "m", "s"},
}

// Seconds formats a duration in its two largest units, as a rule would write it: 250ms, 1m30s, 2d4h.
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
	for _, u := range unitPairs {
		if whole < u.large {
			continue
		}
		text := strconv.FormatInt(whole/u.large, 10) + u.largeName
		if rest := whole % u.large / u.small; rest > 0 {
			text += strconv.FormatInt(rest, 10) + u.smallName
		}
		return text
	}
	return strconv.FormatInt(whole, 10) + "s"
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

// Rate formats a number of records a second: 40/s.
func Rate(n float64) string {
	if math.IsNaN(n) {
		return unknown
	}
	return Number(n) + "/s"
}

// Count formats a number with its noun: "1 record", "2,000 records".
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

// Printable escapes the characters that could move a terminal's cursor, start a new line or reorder text.
// Use it on group ids and client ids, which any Kafka client can choose freely.
func Printable(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isUnprintable) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if isUnprintable(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func isUnprintable(r rune) bool {
	return unicode.IsControl(r) || (r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp))
}

// Shorten cuts text to at most limit runes, and marks the cut.
func Shorten(text string, limit int) string {
	if len(text) <= limit || utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:limit-1]) + "…"
}

// Minute formats a time to the minute, in UTC: 2026-01-31 03:00 UTC.
func Minute(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
