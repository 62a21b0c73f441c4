package web

import (
	"io"
	"maps"
	"strconv"
	"strings"

	"lagwatch/internal/api/view"
)

// writeFiringAlerts counts the alerts that differ only in their partition as one series, so that a stalled group
// of a thousand partitions does not leave a thousand series behind.
func writeFiringAlerts(out io.Writer, alerts []view.Firing, muting func(labels map[string]string) []string) {
	t := table{out: out}
	rows := map[string]int{}
	var counts []float64
	labels := map[string]string{}
	for _, a := range alerts {
		clear(labels)
		maps.Copy(labels, a.Labels)
		delete(labels, "partition")
		labels["held"] = strconv.FormatBool(a.Held)
		labels["silenced"] = strconv.FormatBool(len(muting(a.Labels)) > 0)

		pairs := labelPairs(labels)
		key := strings.Join(pairs, "\xff") // a byte that UTF-8 never has
		row, seen := rows[key]
		if !seen {
			row = len(counts)
			rows[key] = row
			counts = append(counts, 0)
			t.add(pairs...)
		}
		counts[row]++
	}
	t.write("lagwatch_alerts_firing", "Firing alerts with these labels, counted over partitions.",
		func(row int) float64 { return counts[row] })
}
