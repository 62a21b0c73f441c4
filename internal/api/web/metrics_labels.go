package web

import (
	"io"
	"maps"
	"slices"
	"strings"

	"lagwatch/internal/api/view"
)

// writeGroupLabels gives every group a sample, even one that is blind or has no labels, because a join drops
// the series that find no partner.
func writeGroupLabels(out io.Writer, clusters []*view.Gauges) {
	f := newFamily(out, "lagwatch_group_labels", "Always 1, with the group's own labels, such as its team.")
	var speller labelSpeller
	labels := map[string]string{}
	for _, c := range clusters {
		for _, g := range c.Groups {
			clear(labels)
			maps.Copy(labels, g.Labels)
			labels["cluster"] = c.Cluster
			labels["group"] = g.Name
			f.put(speller.spell(labels), 1)
		}
	}
}

// A labelSpeller is appendLabels for maps. Each row that it gives is written over by the next.
type labelSpeller struct {
	names, pairs []string
	row          []byte
}

// spell sorts the labels by name. It leaves out the names that Prometheus keeps for itself, since one such as
// __name__ would fail the whole scrape. The config and the rules refuse malformed names.
func (s *labelSpeller) spell(labels map[string]string) []byte {
	s.names = s.names[:0]
	for name := range labels {
		if !strings.HasPrefix(name, "__") {
			s.names = append(s.names, name)
		}
	}
	slices.Sort(s.names)

	s.pairs = s.pairs[:0]
	for _, name := range s.names {
		s.pairs = append(s.pairs, name, labels[name])
	}
	s.row = appendLabels(s.row[:0], s.pairs...)
	return s.row
}
