package web

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// This file writes Prometheus's text format. Prometheus's own encoder took a tenth of all of lagwatch's CPU at 10,000 groups.

// A family writes the series of one metric.
type family struct {
	out  io.Writer
	name string
	text []byte // at first its help and its type, which go out with its first series
}

func newFamily(out io.Writer, name, help string) *family {
	kind := "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	return &family{out: out, name: name, text: fmt.Appendf(nil, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)}
}

// put takes labels from appendLabels. It leaves out a value that is NaN, because a gap in a graph is truer than a 0.
func (f *family) put(labels []byte, value float64) {
	if math.IsNaN(value) {
		return
	}
	f.text = append(f.text, f.name...)
	f.text = append(f.text, labels...)
	f.text = strconv.AppendFloat(f.text, value, 'g', -1, 64)
	f.text = append(f.text, '\n')
	_, _ = f.out.Write(f.text) // this fails only if the client has gone
	f.text = f.text[:0]
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// appendLabels takes names and values in turn.
func appendLabels(row []byte, labels ...string) []byte {
	row = append(row, '{')
	for i := 0; i < len(labels); i += 2 {
		if i > 0 {
			row = append(row, ',')
		}
		row = append(row, labels[i]...)
		row = append(row, `="`...)
		row = append(row, escapeLabel(labels[i+1])...)
		row = append(row, '"')
	}
	return append(row, "} "...)
}

func escapeLabel(value string) string {
	for _, b := range []byte(value) {
		if b == '\\' || b == '"' || b == '\n' || b >= utf8.RuneSelf {
			return labelEscaper.Replace(strings.ToValidUTF8(value, "\uFFFD"))
		}
	}
	return value
}

// A table writes many metrics that have the same rows of labels, and spells out each row once.
type table struct {
	out  io.Writer
	rows [][]byte // the labels of each
	free []byte   // empty, with room for the next rows. One buffer for all would be copied each time that it grew.
}

// add adds a row. Its labels are given as names and values in turn.
func (t *table) add(labels ...string) {
	const blockBytes, longRow = 32 << 10, 512
	if cap(t.free) < longRow {
		t.free = make([]byte, 0, blockBytes)
	}
	row := appendLabels(t.free, labels...)
	t.rows = append(t.rows, row)
	t.free = row[len(row):]
}

// expect makes room for some more rows.
func (t *table) expect(rows int) { t.rows = slices.Grow(t.rows, rows) }

// write writes one metric.
func (t *table) write(name, help string, value func(row int) float64) {
	f := newFamily(t.out, name, help)
	for row, labels := range t.rows {
		f.put(labels, value(row))
	}
}
