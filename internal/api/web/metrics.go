package web

import (
	"bufio"
	"cmp"
	"context"
	"net/http"

	"github.com/klauspost/compress/gzhttp"
	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"

	"lagwatch/internal/api/query"
	"lagwatch/internal/api/view"
)

// metrics serves /metrics. The few series about lagwatch itself go through a Prometheus registry. The many about
// groups and partitions are streamed after them.
func (s *Server) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		ownCollector{s},
	)
	// This level needs a third of the usual one's memory and less time, for an answer that is a sixth larger.
	compressed, _ := gzhttp.NewWrapper(gzhttp.CompressionLevel(gzip.StatelessCompression), gzhttp.EnableZstd(false)) // the options are valid
	return compressed(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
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
		writeGroupCounts(out, all.groups)
		writeGroupMetrics(out, all.groups)
		writeGroupLabels(out, all.groups)
		writeFiringAlerts(out, all.alerts, s.Dispatcher.Muting())
		if s.PartitionMetrics {
			writePartitionMetrics(out, all.positions)
		}
		if s.ExporterMetrics {
			exporter{out: out, labelsCluster: s.Clusters.Expected > 1}.write(all)
		}
		if s.LagExporterMetrics {
			writeLagExporter(out, all.clusters)
		}
		_ = out.Flush()
	}))
}

// A scrape is what this process judges, in every cluster.
type scrape struct {
	groups    []*view.Gauges
	alerts    []view.Outline
	positions []view.Position   // only if some metric needs them
	clusters  []exportedCluster // likewise
}

// An exportedCluster is what the series of other exporters need of one cluster.
type exportedCluster struct {
	name string
	query.Exports
	commits []view.Commit // only for kafka-lag-exporter's
}

func (s *Server) scrape(ctx context.Context) (all scrape, err error) {
	all.alerts = []view.Outline{{Alerts: view.Sketches(s.Dispatcher.Alerts())}}
	for _, w := range s.Clusters.All() {
		if err := s.scrapeCluster(ctx, w, &all); err != nil {
			return scrape{}, err
		}
	}
	return all, nil
}

func (s *Server) scrapeCluster(ctx context.Context, w *query.Watched, all *scrape) error {
	groups, err := w.Gauges(ctx)
	if err != nil {
		return err
	}
	all.groups = append(all.groups, groups)

	alerts, err := w.Outlines(ctx)
	if err != nil {
		return err
	}
	all.alerts = append(all.alerts, alerts...)

	if s.PartitionMetrics || s.ExporterMetrics {
		positions, err := w.Positions(ctx)
		if err != nil {
			return err
		}
		all.positions = append(all.positions, positions...)
	}
	if !s.ExporterMetrics && !s.LagExporterMetrics {
		return nil
	}

	cluster := exportedCluster{name: w.Name}
	cluster.Exports, err = s.Clusters.Exports(ctx, w)
	if err == nil && s.LagExporterMetrics {
		cluster.commits, err = w.Commits(ctx)
	}
	all.clusters = append(all.clusters, cluster)
	return err
}
