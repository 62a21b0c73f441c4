package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"lagwatch/internal/app/cure"
	"lagwatch/internal/text/human"
)

// These bound what text shows of a record. JSON has it whole.
const (
	longestValue  = 2000 // bytes
	longestDetail = 300  // bytes, of a key or a header
	mostHeaders   = 30
)

// showRecord gives lines in which nothing of the record can act on a terminal, or start a line of its own.
func showRecord(r cure.Record) string {
	var text strings.Builder
	fmt.Fprintf(&text, "offset %d, written %s", r.Offset, time.UnixMilli(r.UnixMilli).UTC().Format("2006-01-02 15:04:05.000 UTC"))
	if r.IsAborted {
		text.WriteString(", in a transaction that was aborted, so a read_committed consumer never gets it")
	}
	fmt.Fprintf(&text, "\n  key     %s\n", showData(r.Key, longestDetail))
	for i, h := range r.Headers {
		if i == mostHeaders {
			fmt.Fprintf(&text, "  and %s more\n", human.Count(float64(len(r.Headers)-i), "header"))
			break
		}
		fmt.Fprintf(&text, "  header  %s: %s\n", showData(h.Key, longestDetail), showData(h.Value, longestDetail))
	}
	fmt.Fprintf(&text, "  value   %s\n", showData(r.Value, longestValue))
	return text.String()
}

func showData(d cure.Data, limit int) string {
	shown := string(d[:min(len(d), limit)])
	size := human.Count(float64(len(d)), "byte")
	var text string
	switch d.Format() {
	case cure.Null:
		return "(null)"
	case cure.SchemaRegistry:
		text = fmt.Sprintf("(%s in Schema Registry's format, schema id %d) %s", size, d.SchemaID(), strconv.QuoteToASCII(shown))
	case cure.Binary:
		text = fmt.Sprintf("(%s, not text) %s", size, strconv.QuoteToASCII(shown))
	default:
		text = cmp.Or(human.Printable(shown), "(empty)")
	}
	if len(d) > limit {
		text += fmt.Sprintf("… (--output json has all %s)", size)
	}
	return text
}
