package engine

import (
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
	"lagwatch/rules"
)

// catalogue is the one list of signals. The rule compiler, templates, the API and the manual all take them from here.
var catalogue = []signal{
	// What the subject is.
	text("cluster", allScopes, "the cluster's name",
		func(s *subject) string { return s.engine.cluster }).asLabel().ofLogsToo(),
	text("group", allScopes, "the consumer group's id",
		func(s *subject) string { return s.group.name }).asLabel(),
	text("topic", partitionOrTopic, "the topic's name",
		func(s *subject) string { return s.topic().name }).asLabel().ofLogsToo(),
	number("partition", rules.Count, partitionOnly, "the partition's number",
		func(s *subject) float64 { return float64(s.position.partition) }).asLabel(),
	text("member", partitionOnly, "the member id of the partition's owner; empty if it has none",
		func(s *subject) string { return s.owner().ID }),
	text("client_id", partitionOnly, "the owner's client id",
		func(s *subject) string { return s.owner().ClientID }),
	text("host", partitionOnly, "the owner's address, with no leading slash",
		func(s *subject) string { return s.owner().Host }),

	// How far behind it is.
	number("lag", rules.Count, allScopes,
		"the high-watermark minus the committed offset, without lost offsets and those known to hold no record; never negative",
		func(s *subject) float64 { return s.reading().lag }).withUsual(),
	number("lost", rules.Count, allScopes, "unread records that retention has deleted",
		func(s *subject) float64 { return s.reading().lost }),
	number("skipped", rules.Count, allScopes, "unread records that a reset of its offsets has jumped over; it shows them for a minute",
		(*subject).skipped),
	number("produce_rate", rules.Rate, allScopes, "records written each second, over the last minute",
		func(s *subject) float64 { return s.reading().produceRate }).ofLogsToo().withUsual(),
	number("consume_rate", rules.Rate, allScopes,
		"records committed each second, over the last minute, or the last three commits if they span more; "+
			"0 once stalled for a minute and two commit intervals",
		func(s *subject) float64 { return s.reading().consumeRate }).withUsual(),
	number("lag_time", rules.Duration, allScopes, "lag / consume_rate; 0 without lag, and infinite when nothing moves",
		func(s *subject) float64 { return s.reading().lagTime() }),
	number("lag_age", rules.Duration, allScopes,
		"how long the oldest uncommitted record has waited; only a lower bound if it was written before lagwatch started",
		func(s *subject) float64 { return s.reading().lagAge }).fromAges(),
	number("stalled_for", rules.Duration, allScopes,
		"how long records have waited with no progress; committing the same offset again is not progress",
		func(s *subject) float64 { return s.reading().stalledFor }).fromAges(),
	number("commit_interval", rules.Duration, allScopes,
		"how long the group usually leaves a topic's records uncommitted when it is healthy and running; of a group, the longest",
		func(s *subject) float64 { return series.Seconds(s.commitInterval()) }),
	number("behind", rules.Duration, allScopes,
		"how far it is outside what is normal for it; near 0 for any healthy group, however rarely it commits or runs",
		func(s *subject) float64 { return s.reading().behind }).fromAges().withUsual(),
	number("lateness", rules.Ratio, allScopes,
		"behind, as a share of how far behind it may be; above 1 it is late, which by default needs a behind over 50s and a lag_age over 1m",
		func(s *subject) float64 { return s.reading().lateness }).fromAges(),
	number("late_after", rules.Duration, allScopes, "1m, unless an override says otherwise; of a group, that of its latest topic",
		func(s *subject) float64 { return series.Seconds(s.lateAfter()) }),
	number("catch_up_time", rules.Duration, allScopes,
		"lag / (consume_rate - produce_rate); 0 without lag, and infinite when it is not catching up",
		func(s *subject) float64 { return s.reading().catchUpTime() }),

	// Where its lag is going.
	number("baseline_lag", rules.Count, allScopes,
		"the lowest lag of the last period, which is the trough of the sawtooth; "+
			"a period is a minute, or a little over commit_interval if that is longer",
		func(s *subject) float64 { return s.sum(func(p *position) float64 { return p.trend.Baseline() }) }),
	number("baseline_growth", rules.Rate, allScopes, "how fast baseline_lag rises, over the last five periods",
		func(s *subject) float64 {
			return s.sum(func(p *position) float64 { return p.trend.Growth(&s.group.periods) })
		}).signed(),
	text("shape", allScopes, "the shape of the lag's curve", (*subject).shape).oneOf(shapes).fromAges(),

	// How its partitions compare.
	number("skew", rules.Ratio, partitionOnly,
		"its lag divided by the median lag of the topic's other partitions, or by 1 if that median is less; "+
			"1 on a topic of one partition",
		func(s *subject) float64 { return s.engine.lagSkew(s.subscription, s.position) }),
	number("traffic_skew", rules.Ratio, partitionOnly, "the same as skew, but of produce_rate",
		func(s *subject) float64 { return s.engine.trafficSkew(s.subscription, s.position) }),
	number("lag_share", rules.Ratio, partitionOnly, "its share of its topic's lag, from 0 to 1",
		func(s *subject) float64 { return s.reading().lag / max(1, s.subscription.reading.lag) }).atMost(1),
	number("max_lag", rules.Count, topicOrGroup, "the greatest lag of any partition",
		func(s *subject) float64 { return s.max(func(p *position) float64 { return p.reading.lag }) }),
	number("max_lag_time", rules.Duration, topicOrGroup, "the greatest lag_time of any partition",
		func(s *subject) float64 { return s.max(func(p *position) float64 { return p.reading.lagTime() }) }),
	number("max_skew", rules.Ratio, topicOrGroup, "the greatest skew of any partition", (*subject).maxSkew),
	function("lag_quantile", rules.Quantile, "the q-quantile of its partitions' lags, interpolated", (*subject).lagQuantile),

	// What the log does to it.
	number("time_to_loss", rules.Duration, allScopes,
		"an estimate of when retention will delete unread records; "+
			"while there is lag, it is unknown until lagwatch has seen retention delete something",
		func(s *subject) float64 { return s.min((*position).timeToLoss) }),
	number("held_back", rules.Count, allScopes, "the part of lag that is behind an open transaction",
		func(s *subject) float64 { return s.sum((*position).heldBack) }),
	number("ahead_by", rules.Count, allScopes, "how far its commits lie beyond a high-watermark that was polled after them",
		func(s *subject) float64 { return s.sum((*position).aheadBy) }),
	number("assumed_markers", rules.Count, allScopes,
		"offsets at the end of a log that are taken for transaction markers and left out of lag, "+
			"because lagwatch may not read the topic to check",
		func(s *subject) float64 {
			return s.sum(func(p *position) float64 { return float64(p.log.AssumedGaps(p.offset)) })
		}),

	// How its members commit.
	number("since_commit", rules.Duration, partitionOnly, "the time since its owner last committed anything, even the same offset",
		func(s *subject) float64 { return s.group.sinceCommit(s.position) }),
	number("records_per_commit", rules.Count, partitionOnly,
		"how far its owner's last commit advanced, over all the owner's partitions",
		func(s *subject) float64 { return s.group.recordsPerCommit(s.position) }),
	number("poll_usage", rules.Ratio, allScopes,
		"how long a member with records waiting has gone without committing, beyond commit_interval, "+
			"as a share of max.poll.interval.ms; above 0.8 it risks being dropped; unknown without members",
		(*subject).pollUsage).fromAges(),

	// The group as a whole.
	number("members", rules.Count, topicOrGroup, "the group's members",
		func(s *subject) float64 { return float64(len(s.group.members)) }),
	number("idle_members", rules.Count, topicOrGroup, "the members that own none of its partitions", (*subject).idleMembers),
	number("partitions", rules.Count, topicOrGroup, "the partitions that are committed or assigned; of a log, all",
		func(s *subject) float64 { return float64(s.reading().partitions) }).ofLogsToo(),
	number("abandoned_topics", rules.Count, groupOnly, "the topics that it has offsets on, but no longer reads",
		func(s *subject) float64 { return s.group.abandonedTopics() }),
	function("rebalances", rules.Window, "the rebalances in this window that gave a partition another owner; at most 1,000",
		func(s *subject, window float64) float64 {
			return float64(len(s.group.rebalances.within(series.Duration(window), s.engine.now)))
		}),
	number("capacity", rules.Rate, topicOrGroup,
		"what its members can get through, at the speed that was last measured while one had a backlog; unknown until then",
		(*subject).capacity),
	number("sustained_rate", rules.Rate, groupOnly,
		"a lower bound on capacity, from the highest rate that a member has kept up for a minute", (*subject).sustainedRate),
	number("members_needed", rules.Count, topicOrGroup,
		"the fewest members that would keep up with the group's traffic; infinite for a hot key, and unknown while capacity is",
		(*subject).membersNeeded),
	text("cause", allScopes, "why the group is behind; none when it is not",
		func(s *subject) string { return s.group.diagnosis.Cause.String() }).oneOf(diagnose.Names()).fromAges(),

	// Its objective.
	number("objective", rules.Ratio, groupOnly, "the share of time that its objective asks for; 0 if it has none",
		func(s *subject) float64 { return s.group.objectiveShare() }).atMost(1),
	number("budget_left", rules.Ratio, groupOnly,
		"the share that is left of the time for which it may miss its objective in 28 days; negative once that is spent",
		(*subject).budgetLeft).signed(),
	{
		Signal: rules.Signal{
			Name: "burn_rate", Unit: rules.Ratio, Takes: rules.LongWindow, Scopes: groupOnly,
			Meaning: "how fast that budget went in this window, of 1m to 6h; at 1 it would last for just 28 days",
		},
		call: (*subject).burnRate,
	},

	// The time.
	clock("hour", "the hour of the day in this time zone, from 0 to 23", func(now time.Time) float64 { return float64(now.Hour()) }),
	clock("weekday", "the day of the week in this time zone, from 1 for Monday to 7 for Sunday",
		func(now time.Time) float64 { return float64((now.Weekday()+6)%7 + 1) }),

	// A topic by itself.
	number("retained", rules.Count, logOnly,
		"the offsets between the start and the end of its partitions, which is its records unless it is compacted or transactional",
		func(s *subject) float64 { return s.topic().retained() }),
}
