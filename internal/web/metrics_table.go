package web

import (
	"io"
	"math"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
)

// A table writes many metrics that have the same rows of labels. It reuses the rows for each metric, where a
// registry would hold every series of every group in memory at once.
type table struct {
	out   io.Writer
	rows  []*dto.Metric
	known []*dto.Metric // the rows that have a value in the metric being written
}

// add adds a row. Its labels are given as names and values in turn.
func (t *table) add(labels ...string) {
	row := &dto.Metric{Gauge: &dto.Gauge{Value: new(0.0)}}
	for i := 0; i < len(labels); i += 2 {
		labels[i+1] = strings.ToValidUTF8(labels[i+1], "\uFFFD")
		row.Label = append(row.Label, &dto.LabelPair{Name: &labels[i], Value: &labels[i+1]})
	}
	t.rows = append(t.rows, row)
}

// write writes one metric. It leaves out a row whose value is NaN, because a gap in a graph is truer than a 0.
func (t *table) write(name, help string, value func(row int) float64) {
	kind := dto.MetricType_GAUGE
	if strings.HasSuffix(name, "_total") {
		kind = dto.MetricType_COUNTER
	}
	t.known = t.known[:0]
	for i, row := range t.rows {
		*row.Gauge.Value = value(i)
		if math.IsNaN(*row.Gauge.Value) {
			continue
		}
		t.known = append(t.known, row)
		if kind == dto.MetricType_COUNTER {
			row.Counter = &dto.Counter{Value: row.Gauge.Value}
		}
	}
	// This fails only if there are no series, or the client has gone.
	_, _ = expfmt.MetricFamilyToText(t.out, &dto.MetricFamily{Name: &name, Help: &help, Type: &kind, Metric: t.known})
}
