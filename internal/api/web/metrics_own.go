package web

import (
	"context"
	"path"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"lagwatch/engine/alerting"
	"lagwatch/internal/api/query"
	"lagwatch/internal/api/view"
	"lagwatch/offsets"
)

const collectTimeout = 10 * time.Second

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
	historyFailing  = describe("history_failing", "1 while history or incidents cannot be written.")
	storeFailing    = describe("store_failing", "1 while state cannot be saved.")
	stateDamaged    = describe("state_damaged", "1 if this process found its state file damaged, and started afresh.")

	reloadOK       = describe("last_reload_successful", "1 if the rules and config loaded without a mistake when they were last read.")
	reloadFailures = describe("reload_failures_total", "Reloads that met a mistake.")
	teamBroken     = describe("team_file_broken", "1 while the team's file has a mistake.", "team")
	ruleSubjects   = describe("rule_subjects", "Groups, topics or partitions that the rule matches.", "rule")
	ruleUnknown    = describe("rule_unknown", "1 if the rule has long been neither true nor false on all that it matches.", "rule")
)

// ownCollector gives the metrics about lagwatch itself. Each replica reports only its own part.
type ownCollector struct{ *Server }

// Describe sends nothing, which tells Prometheus's library that the series may come and go.
func (ownCollector) Describe(chan<- *prometheus.Desc) {}

func (c ownCollector) Collect(ch chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), collectTimeout)
	defer cancel()
	c.collectProcess(ch)
	if err := c.collectClusters(ctx, ch); err != nil {
		ch <- prometheus.NewInvalidMetric(readyMetric, err) // this fails the whole scrape
	}
}

func (c ownCollector) collectProcess(out metricSink) {
	reload := c.Clusters.ReloadStatus()
	out.gauge(buildInfo, 1, c.Version)
	out.flag(reloadOK, reload.OK)
	out.counter(reloadFailures, reload.Failures)
	out.flag(historyFailing, c.Dispatcher.Archive().Err() != nil)
	out.flag(storeFailing, c.Dispatcher.StoreErr() != nil)
	out.flag(stateDamaged, c.Clusters.StateDamage != "")
	out.gauge(silenceCount, float64(len(c.Dispatcher.Silences())))
	for receiver, stats := range c.Dispatcher.Receivers() {
		out.gauge(unsent, float64(stats.Waiting), receiver)
		out.flag(receiverFailing, !stats.FailingSince.IsZero(), receiver)
		out.counter(deliveries, stats.Sent, receiver, "sent")
		out.counter(deliveries, stats.Retried, receiver, "retried")
		out.counter(deliveries, stats.Rejected, receiver, "rejected")
		out.counter(deliveries, stats.Dropped, receiver, "dropped")
	}
}

func (c ownCollector) collectClusters(ctx context.Context, out metricSink) error {
	all, err := query.ListRules.Ask(ctx, c.Clusters, query.Query{Local: true})
	if err != nil {
		return err
	}
	for _, team := range c.Clusters.TeamFiles() {
		out.flag(teamBroken, !team.OK, team.Name)
	}
	for _, rule := range all.Rules {
		name := path.Join(rule.Team, rule.Name) // two teams may give their rules one name
		out.gauge(ruleSubjects, float64(rule.Subjects), name)
		out.flag(ruleUnknown, rule.Health == "unknown", name)
	}
	for _, w := range c.Clusters.All() {
		if err := collectState(ctx, out, w); err != nil {
			return err
		}
		if err := collectGroupCounts(ctx, out, w); err != nil {
			return err
		}
	}
	return nil
}

func collectState(ctx context.Context, out metricSink, w *query.Watched) error {
	state, err := w.State(ctx)
	if err != nil {
		return err
	}
	out.flag(readyMetric, state.Ready, w.Name)
	out.flag(blindMetric, state.Blind, w.Name)
	out.gauge(loadedMetric, state.Loaded, w.Name)
	for shardState, n := range state.Shards {
		out.gauge(shardStates, float64(n), w.Name, shardState)
	}

	stats := state.Stats
	out.gauge(partitions, float64(stats.Partitions), w.Name)
	out.gauge(alertCount, float64(stats.Pending), w.Name, string(alerting.StatePending))
	out.gauge(alertCount, float64(stats.Firing), w.Name, string(alerting.StateFiring))
	out.counter(commits, stats.Commits, w.Name)
	out.counter(dropped, stats.Dropped, w.Name)
	out.counter(evaluations, stats.Evaluations, w.Name)
	out.counter(unknowns, stats.Unknown, w.Name)

	var source offsets.Stats
	if w.Source.Stats != nil {
		source = w.Source.Stats()
	}
	out.counter(records, source.Records, w.Name)
	out.counter(skipped, source.Skipped, w.Name)
	out.counter(failures, source.Failures, w.Name)
	return nil
}

// collectGroupCounts gives every status a series, even one that no group has.
func collectGroupCounts(ctx context.Context, out metricSink, w *query.Watched) error {
	groups, err := w.Summaries(ctx)
	if err != nil {
		return err
	}
	counts := map[view.Status]float64{
		view.StatusOK: 0, view.StatusPending: 0, view.StatusFiring: 0,
		view.StatusLoading: 0, view.StatusBlind: 0, view.StatusDormant: 0,
	}
	for _, g := range groups {
		counts[g.Status]++
	}
	for status, n := range counts {
		out.gauge(groupCount, n, w.Name, string(status))
	}
	return nil
}

// A metricSink takes one series at a time.
type metricSink chan<- prometheus.Metric

func (out metricSink) put(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels []string) {
	for i, label := range labels {
		labels[i] = strings.ToValidUTF8(label, "\uFFFD")
	}
	out <- prometheus.MustNewConstMetric(desc, kind, value, labels...)
}

func (out metricSink) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	out.put(desc, prometheus.GaugeValue, value, labels)
}

func (out metricSink) counter(desc *prometheus.Desc, value int64, labels ...string) {
	out.put(desc, prometheus.CounterValue, float64(value), labels)
}

func (out metricSink) flag(desc *prometheus.Desc, on bool, labels ...string) {
	value := 0.0
	if on {
		value = 1
	}
	out.gauge(desc, value, labels...)
}
