package web

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"lagwatch/engine/alerting"
	"lagwatch/internal/api/query"
	"lagwatch/notifiers/outbox"
	"lagwatch/offsets"
)

const collectTimeout = 10 * time.Second

// ownCollector gives the metrics about lagwatch itself. Each replica reports only its own part.
type ownCollector struct{ *Server }

// Describe sends nothing, which tells Prometheus's library that the series may come and go.
func (ownCollector) Describe(chan<- *prometheus.Desc) {}

func (c ownCollector) Collect(ch chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), collectTimeout)
	defer cancel()
	c.collectProcess(metricSink{ch: ch})
	if err := c.collectClusters(ctx, metricSink{ch: ch}); err != nil {
		ch <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err) // this fails the whole scrape
	}
}

func (c ownCollector) collectProcess(out metricSink) {
	reload := c.Clusters.ReloadStatus()
	out.put("build_info", "Always 1, with the version as a label.", 1, "version", c.Version)
	out.put("last_reload_successful", "1 if the rules and config loaded without a mistake when they were last read.", oneIf(reload.OK))
	out.put("reload_failures_total", "Reloads that met a mistake.", float64(reload.Failures))
	out.put("history_failing", "1 while history or incidents cannot be written.", oneIf(c.Dispatcher.Archive().Err() != nil))
	out.put("store_failing", "1 while state cannot be saved.", oneIf(c.Dispatcher.StoreErr() != nil))
	out.put("state_damaged", "1 if this process found its state file damaged, and started afresh.", oneIf(c.Clusters.StateDamage != ""))
	out.put("silences", "Silences that have not ended.", float64(len(c.Dispatcher.Silences())))
	for receiver, stats := range c.Dispatcher.Receivers() {
		out.put("notifications_waiting", "Incidents with an unsent message.", float64(stats.Waiting), "receiver", receiver)
		out.put("receiver_failing", "1 while the receiver's state is failing.", oneIf(stats.State == outbox.Failing), "receiver", receiver)
		for result, n := range map[string]int64{"sent": stats.Sent, "retried": stats.Retried, "rejected": stats.Rejected, "dropped": stats.Dropped} {
			out.put("notifications_total", "Attempts to send a message, by result.", float64(n), "receiver", receiver, "result", result)
		}
	}
}

func (c ownCollector) collectClusters(ctx context.Context, out metricSink) error {
	all, err := query.ListRules.Ask(ctx, c.Clusters, query.Query{Local: true})
	if err != nil {
		return err
	}
	for _, team := range c.Clusters.TeamFiles() {
		out.put("team_file_broken", "1 while the team's file has a mistake.", oneIf(!team.OK), "team", team.Name)
	}
	for _, rule := range all.Rules {
		name := path.Join(rule.Team, rule.Name) // two teams may give their rules one name
		out.put("rule_subjects", "Groups, topics or partitions that the rule matches.", float64(rule.Subjects), "rule", name)
		out.put("rule_unknown", "1 if the rule has long been neither true nor false on all that it matches.", oneIf(rule.Health == "unknown"), "rule", name)
	}
	for _, w := range c.Clusters.All() {
		out.labels = []string{"cluster", w.Name}
		if err := collectState(ctx, out, w); err != nil {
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
	out.put("ready", "1 once every partition of __consumer_offsets has loaded.", oneIf(state.Ready))
	out.put("blind", "1 while LagwatchBlind fires.", oneIf(state.Blind))
	out.put("loaded_ratio", "How much of __consumer_offsets has loaded.", state.Loaded)
	for shardState, n := range state.Shards {
		out.put("shards", "Partitions of __consumer_offsets, by state.", float64(n), "state", shardState)
	}

	stats := state.Stats
	out.put("partitions", "Partitions watched, counted once for each group.", float64(stats.Partitions))
	const alertsHelp = "Alerts, by state."
	out.put("alerts", alertsHelp, float64(stats.Pending), "state", string(alerting.StatePending))
	out.put("alerts", alertsHelp, float64(stats.Firing), "state", string(alerting.StateFiring))
	out.put("commits_total", "Commits applied.", float64(stats.Commits))
	out.put("dropped_total", "Facts left out because the model was full.", float64(stats.Dropped))
	out.put("evaluations_total", "Evaluations of one condition on one subject.", float64(stats.Evaluations))
	out.put("evaluations_unknown_total", "Evaluations that were neither true nor false.", float64(stats.Unknown))

	var source offsets.Stats
	if w.Source.Stats != nil {
		source = w.Source.Stats()
	}
	out.put("offsets_records_total", "Records read from __consumer_offsets.", float64(source.Records))
	out.put("offsets_skipped_total", "Records and batches skipped as unknown or broken.", float64(source.Skipped))
	out.put("kafka_failures_total", "Requests to Kafka that failed, wholly or in part.", float64(source.Failures))
	return nil
}

// A metricSink takes one series at a time. Labels are given as names and values in turn.
type metricSink struct {
	ch     chan<- prometheus.Metric
	labels []string // that every series gets
}

func (out metricSink) put(name, help string, value float64, labels ...string) {
	all := prometheus.Labels{}
	for pair := range slices.Chunk(slices.Concat(out.labels, labels), 2) {
		all[pair[0]] = strings.ToValidUTF8(pair[1], "\uFFFD")
	}
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	out.ch <- prometheus.MustNewConstMetric(prometheus.NewDesc("lagwatch_"+name, help, nil, all), kind, value)
}

func oneIf(on bool) float64 {
	if on {
		return 1
	}
	return 0
}
