package web

import (
	"bufio"
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/klauspost/compress/gzhttp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"

	"lagwatch/engine"
)

// metrics serves /metrics. The few series about lagwatch itself go through a Prometheus registry. The many about
// groups and partitions are streamed after them, from tables.
func (s *Server) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		ownCollector{s},
	)
	return gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		families, gatherErr := registry.Gather()
		all, scrapeErr := s.scrape(r.Context())
		if err := cmp.Or(gatherErr, scrapeErr); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}

		// From here on, writing fails only if the client has gone.
		w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
		out := bufio.NewWriterSize(w, 64<<10)
		for _, family := range families {
			_, _ = expfmt.MetricFamilyToText(out, family)
		}
		writeGroupMetrics(out, all.groups)
		if s.PartitionMetrics {
			writePartitionMetrics(out, all.positions)
		}
		if s.ExporterMetrics {
			exporter{out: out, labelsCluster: s.Clusters.Expected > 1}.write(all)
		}
		_ = out.Flush()
	}))
}

// A scrape is the groups and positions that this process judges, in every cluster.
type scrape struct {
	groups    []engine.Summary
	positions []engine.PositionView // only if some metric needs them
}

func (s *Server) scrape(ctx context.Context) (all scrape, err error) {
	for _, w := range s.Clusters.All() {
		groups, err := w.Summaries(ctx)
		if err != nil {
			return scrape{}, err
		}
		if all.groups == nil {
			all.groups = slices.Clip(groups) // the list is shared, and clipping makes a later append copy it
		} else {
			all.groups = append(all.groups, groups...)
		}

		if s.PartitionMetrics || s.ExporterMetrics {
			positions, err := w.Positions(ctx)
			if err != nil {
				return scrape{}, err
			}
			all.positions = append(all.positions, positions...)
		}
	}
	return all, nil
}
