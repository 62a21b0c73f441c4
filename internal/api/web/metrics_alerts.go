package web

import (
	"io"
	"strconv"

	"lagwatch/internal/api/view"
)

// writeFiringAlerts counts the alerts that differ only in their partition as one series, so that a stalled group
// of a thousand partitions does not leave a thousand series behind.
func writeFiringAlerts(out io.Writer, outlines []view.Outline, muting func(labels map[string]string) []string) {
	f := newFamily(out, "lagwatch_alerts_firing", "Firing alerts with these labels, counted over partitions.")
	var speller labelSpeller
	labels, counts := map[string]string{}, map[string]float64{}
	for _, o := range outlines {
		for _, a := range o.Alerts {
			if !a.IsFiring() {
				continue
			}
			isSilenced := len(muting(a.Labels(labels))) > 0
			delete(labels, "partition")
			labels["held"] = strconv.FormatBool(a.Held)
			labels["silenced"] = strconv.FormatBool(isSilenced)
			counts[string(speller.spell(labels))]++
		}
		for row, count := range counts { // the alerts of two incidents differ in more than their partition
			f.put([]byte(row), count)
		}
		clear(counts)
	}
}
