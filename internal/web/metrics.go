package web

import (
	"bufio"
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"

	"lagwatch/engine"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("lagwatch_"+name, help, labels, nil)
}

var (
	buildInfo    = describe("build_info", "Always 1, with the version as a label.", "version")
	readyMetric  = describe("ready", "1 once every partition of __consumer_offsets has loaded.", "cluster")
	loadedMetric = describe("loaded_ratio", "How much of __consumer_offsets has loaded.", "cluster")
	blindMetric  = describe("blind", "1 while LagwatchBlind fires.", "cluster")
	shardStates  = describe("shards", "Partitions of __consumer_offsets, by state.", "cluster", "state")
	groupCount   = describe("groups", "Consumer groups, by status.", "cluster", "status")
	partitions   = describe("partitions", "Partitions watched, counted once for each group.", "cluster")
	alertCount   = describe("alerts", "Alerts, by state.", "cluster", "state")

	records     = describe("offsets_records_total", "Records read from __consumer_offsets.", "cluster")
	skipped     = describe("offsets_skipped_total", "Records and batches skipped as unknown or broken.", "cluster")
	failures    = describe("kafka_failures_total", "Requests to Kafka that failed, wholly or in part.", "cluster")
	commits     = describe("commits_total", "Commits applied.", "cluster")
	dropped     = describe("dropped_total", "Facts left out because the model was full.", "cluster")
	evaluations = describe("evaluations_total", "Evaluations of one condition on one subject.", "cluster")
	unknowns    = describe("evaluations_unknown_total", "Evaluations that were neither true nor false.", "cluster")

	deliveries      = describe("notifications_total", "Attempts to send a message, by result.", "receiver", "result")
	unsent          = describe("notifications_waiting", "Incidents with an unsent message.", "receiver")
	receiverFailing = describe("receiver_failing", "1 if the last attempt to reach the receiver failed.", "receiver")
	silenceCount    = describe("silences", "Silences that have not ended.")
	storeFailing    = describe("store_failing", "1 while state cannot be saved.")

	reloadOK       = describe("last_reload_successful", "1 if the rules and config loaded without a mistake when they were last read.")
	reloadFailures = describe("reload_failures_total", "Reloads that met a mistake.")
	ruleSubjects   = describe("rule_subjects", "Groups, topics or partitions that the rule matches.", "rule")
	ruleUnknown    = describe("rule_unknown", "1 if the rule has long been neither true nor false on all that it matches.", "rule")
)

func (s *Server) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector{s})
	return gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		families, err := registry.Gather()
		all, scrapeErr := s.scrape(r.Context())
		if err := cmp.Or(err, scrapeErr); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
		out := bufio.NewWriterSize(w, 64<<10)
		for _, family := range families {
			_, _ = expfmt.MetricFamilyToText(out, family) // it fails only if the client has gone, as does Flush
		}
		writeGroups(out, all.groups)
		if s.PartitionMetrics {
			writePartitions(out, all.positions)
		}
		if s.ExporterMetrics {
			writeExporter(out, all, s.Clusters > 1)
		}
		_ = out.Flush()
	}))
}

type collector struct{ *Server }

// Describe sends nothing, which makes this an unchecked collector: its series come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

type series chan<- prometheus.Metric

func (out series) put(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels []string) {
	for i, label := range labels {
		labels[i] = strings.ToValidUTF8(label, "\uFFFD")
	}
	out <- prometheus.MustNewConstMetric(desc, kind, value, labels...)
}

func (out series) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	out.put(desc, prometheus.GaugeValue, value, labels)
}

func (out series) counter(desc *prometheus.Desc, value int64, labels ...string) {
	out.put(desc, prometheus.CounterValue, float64(value), labels)
}

func (out series) flag(desc *prometheus.Desc, on bool, labels ...string) {
	value := 0.0
	if on {
		value = 1
	}
	out.gauge(desc, value, labels...)
}

func (c collector) Collect(ch chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	out, clusters := series(ch), c.watched()
	c.collectOwn(out)
	err := collectRules(ctx, out, clusters)
	for i := 0; i < len(clusters) && err == nil; i++ {
		err = cmp.Or(clusters[i].collectEngine(ctx, out), clusters[i].countGroups(ctx, out))
	}
	if err != nil {
		ch <- prometheus.NewInvalidMetric(readyMetric, err)
	}
}

func (c collector) collectOwn(out series) {
	reload := c.Reload()
	out.gauge(buildInfo, 1, c.Version)
	out.flag(reloadOK, reload.OK)
	out.counter(reloadFailures, reload.Failures)
	out.flag(storeFailing, c.Dispatcher.StoreErr() != nil)
	out.gauge(silenceCount, float64(len(c.Dispatcher.Silences())))
	for receiver, stats := range c.Dispatcher.Receivers() {
		out.gauge(unsent, float64(stats.Waiting), receiver)
		out.flag(receiverFailing, !stats.FailingSince.IsZero(), receiver)
		for result, n := range map[string]int64{"sent": stats.Sent, "retried": stats.Retried, "rejected": stats.Rejected, "dropped": stats.Dropped} {
			out.counter(deliveries, n, receiver, result)
		}
	}
}

func collectRules(ctx context.Context, out series, clusters []*cluster) error {
	views, err := ruleViews(ctx, clusters)
	for _, rule := range views {
		out.gauge(ruleSubjects, float64(rule.Subjects), rule.Name)
		out.flag(ruleUnknown, rule.Health == "unknown", rule.Name)
	}
	return err
}

func (c *cluster) collectEngine(ctx context.Context, out series) error {
	status, err := c.status(ctx)
	if err != nil {
		return err
	}
	stats := status.stats
	out.flag(readyMetric, status.Ready, c.name)
	out.flag(blindMetric, status.Blind, c.name)
	out.gauge(loadedMetric, status.Loaded, c.name)
	out.gauge(partitions, float64(stats.Partitions), c.name)
	out.gauge(alertCount, float64(stats.Pending), c.name, string(engine.StatePending))
	out.gauge(alertCount, float64(stats.Firing), c.name, string(engine.StateFiring))
	for state, n := range status.Shards {
		out.gauge(shardStates, float64(n), c.name, state)
	}
	source := c.source()
	for desc, n := range map[*prometheus.Desc]int64{
		records: source.Records, skipped: source.Skipped, failures: source.Failures,
		commits: stats.Commits, dropped: stats.Dropped, evaluations: stats.Evaluations, unknowns: stats.Unknown,
	} {
		out.counter(desc, n, c.name)
	}
	return nil
}

func (c *cluster) countGroups(ctx context.Context, out series) error {
	groups, err := c.summaries.get(ctx)
	statuses := map[engine.Status]float64{
		engine.StatusOK: 0, engine.StatusPending: 0, engine.StatusFiring: 0, engine.StatusLoading: 0, engine.StatusBlind: 0, engine.StatusDormant: 0,
	}
	for _, g := range groups {
		statuses[g.Status]++
	}
	for status, n := range statuses {
		out.gauge(groupCount, n, c.name, string(status))
	}
	return err
}
