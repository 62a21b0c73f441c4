package web

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// A table writes many metrics that have the same rows of labels, in Prometheus's text format. It spells out each row once.
// Prometheus's own encoder does that for each series, which took a tenth of all of lagwatch's CPU at 10,000 groups.
type table struct {
	out    io.Writer
	labels bytes.Buffer // of all rows, one after another
	ends   []int        // where each row's labels end
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// add adds a row. Its labels are given as names and values in turn.
func (t *table) add(labels ...string) {
	t.labels.WriteByte('{')
	for i := 0; i < len(labels); i += 2 {
		if i > 0 {
			t.labels.WriteByte(',')
		}
		value := labelEscaper.Replace(strings.ToValidUTF8(labels[i+1], "\uFFFD"))
		for _, part := range [...]string{labels[i], `="`, value, `"`} {
			t.labels.WriteString(part)
		}
	}
	t.labels.WriteString("} ")
	t.ends = append(t.ends, t.labels.Len())
}

// dropRows keeps their memory for the next rows.
func (t *table) dropRows() {
	t.labels.Reset()
	t.ends = t.ends[:0]
}

// write writes one metric. It leaves out a row whose value is NaN, because a gap in a graph is truer than a 0.
func (t *table) write(name, help string, value func(row int) float64) {
	kind := "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	text := fmt.Appendf(nil, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind) // it goes out with the first series
	start := 0
	for row, end := range t.ends {
		if v := value(row); !math.IsNaN(v) {
			text = append(text, name...)
			text = append(text, t.labels.Bytes()[start:end]...)
			text = strconv.AppendFloat(text, v, 'g', -1, 64)
			text = append(text, '\n')
			_, _ = t.out.Write(text) // this fails only if the client has gone
			text = text[:0]
		}
		start = end
	}
}
