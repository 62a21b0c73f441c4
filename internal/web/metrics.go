package web

import (
	"context"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"lagwatch/engine"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("lagwatch_"+name, help, labels, nil)
}

var (
	buildInfo   = describe("build_info", "Always 1, with the version as a label.", "version")
	readyMetric = describe("ready", "1 once every partition of __consumer_offsets has loaded.", "cluster")
	shardStates = describe("shards", "Partitions of __consumer_offsets, by state.", "cluster", "state")
	groupCount  = describe("groups", "Consumer groups, by status.", "cluster", "status")
	partitions  = describe("partitions", "Partitions watched, counted once for each group.", "cluster")
	alertCount  = describe("alerts", "Alerts, by state.", "cluster", "state")

	records     = describe("offsets_records_total", "Records read from __consumer_offsets.", "cluster")
	skipped     = describe("offsets_skipped_total", "Records and batches skipped as unknown or broken.", "cluster")
	failures    = describe("kafka_failures_total", "Requests to Kafka that failed, wholly or in part.", "cluster")
	commits     = describe("commits_total", "Commits applied.", "cluster")
	dropped     = describe("dropped_total", "Facts left out because the model was full.", "cluster")
	evaluations = describe("evaluations_total", "Evaluations of one condition on one subject.", "cluster")
	unknowns    = describe("evaluations_unknown_total", "Evaluations that were neither true nor false.", "cluster")

	deliveries = describe("notifications_total", "Attempts to send a message, by result.", "receiver", "result")
	unsent     = describe("notifications_waiting", "Incidents with an unsent message.", "receiver")

	groupSignals = map[string]*prometheus.Desc{
		"lag":      describe("group_lag", "Records that the group has yet to commit.", "cluster", "group"),
		"lag_time": describe("group_lag_time_seconds", "The group's lag over its consume rate.", "cluster", "group"),
		"lag_age":  describe("group_lag_age_seconds", "How long the group's oldest uncommitted record has waited.", "cluster", "group"),
	}
)

func (s *server) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector{s})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

type collector struct{ *server }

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

func (c collector) Collect(ch chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	out := series(ch)
	out.gauge(buildInfo, 1, c.Version)
	c.collectDelivery(out)
	for _, collect := range []func(context.Context, series) error{c.collectEngine, c.collectGroups} {
		if err := collect(ctx, out); err != nil {
			ch <- prometheus.NewInvalidMetric(readyMetric, err)
			return
		}
	}
}

func (c collector) collectDelivery(out series) {
	for receiver, outbox := range c.Outboxes {
		stats := outbox.Stats()
		out.gauge(unsent, float64(stats.Waiting), receiver)
		for result, n := range map[string]int64{"sent": stats.Sent, "retried": stats.Retried, "rejected": stats.Rejected, "dropped": stats.Dropped} {
			out.counter(deliveries, n, receiver, result)
		}
	}
}

func (c collector) collectEngine(ctx context.Context, out series) error {
	var stats engine.Stats
	ready := 0.0
	err := c.Loop.Query(ctx, func(e *engine.Engine) {
		if stats = e.Stats(); e.Ready() {
			ready = 1
		}
	})
	if err != nil {
		return err
	}
	out.gauge(readyMetric, ready, c.Cluster)
	out.gauge(partitions, float64(stats.Partitions), c.Cluster)
	out.gauge(alertCount, float64(stats.Pending), c.Cluster, string(engine.StatePending))
	out.gauge(alertCount, float64(stats.Firing), c.Cluster, string(engine.StateFiring))
	for state, n := range stats.Shards {
		out.gauge(shardStates, float64(n), c.Cluster, state.String())
	}
	source := c.Source()
	for desc, n := range map[*prometheus.Desc]int64{
		records: source.Records, skipped: source.Skipped, failures: source.Failures,
		commits: stats.Commits, dropped: stats.Dropped, evaluations: stats.Evaluations, unknowns: stats.Unknown,
	} {
		out.counter(desc, n, c.Cluster)
	}
	return nil
}

func (c collector) collectGroups(ctx context.Context, out series) error {
	body, err := c.groups.get(ctx)
	if err != nil {
		return err
	}
	statuses := map[engine.Status]float64{
		engine.StatusOK: 0, engine.StatusPending: 0, engine.StatusFiring: 0, engine.StatusLoading: 0, engine.StatusBlind: 0, engine.StatusDormant: 0,
	}
	for _, g := range body.Groups {
		if statuses[g.Status]++; g.Status == engine.StatusBlind || g.Status == engine.StatusLoading {
			continue // a gap in a graph is truer than a frozen line
		}
		for name, desc := range groupSignals {
			if value := g.Signals[name].Number; !math.IsNaN(value) {
				out.gauge(desc, value, g.Cluster, g.Group)
			}
		}
	}
	for status, n := range statuses {
		out.gauge(groupCount, n, c.Cluster, string(status))
	}
	return nil
}
