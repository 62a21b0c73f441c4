package measure

import (
	"cmp"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/model"
	"lagwatch/engine/normal"
	"lagwatch/engine/series"
	"lagwatch/rules"
)

// signals is the one list of signals. The rule compiler, templates, the API and the manual all take them from here.
var signals = []Signal{
	// What the subject is.
	text("cluster", allScopes, "the cluster's name",
		func(s *Subject) string { return s.Meter.Name }).asLabel().ofLogsToo(),
	text("group", allScopes, "the consumer group's id",
		func(s *Subject) string { return s.Group.Name }).asLabel(),
	text("topic", partitionOrTopic, "the topic's name",
		func(s *Subject) string { return s.Topic().Name }).asLabel().ofLogsToo(),
	number("partition", rules.Count, partitionOnly, "the partition's number",
		func(s *Subject) float64 { return float64(s.Position.Partition) }).asLabel(),
	text("member", partitionOnly, "the member id of the partition's owner; empty if it has none",
		func(s *Subject) string { return s.Position.OwnerOrNone().ID }),
	text("client_id", partitionOnly, "the owner's client id",
		func(s *Subject) string { return s.Position.OwnerOrNone().ClientID }),
	text("host", partitionOnly, "the owner's address, with no leading slash",
		func(s *Subject) string { return s.Position.OwnerOrNone().Host }),

	// How far behind it is.
	number("lag", rules.Count, allScopes,
		"the high-watermark minus the committed offset, without lost offsets and those known to hold no record; never negative",
		func(s *Subject) float64 { return s.reading().Lag }).withUsual().
		asMetric("lag", "Records that the group has yet to commit."),
	number("lost", rules.Count, allScopes, "unread records that retention has deleted",
		func(s *Subject) float64 { return s.reading().Lost }).
		asMetric("lost", "Unread records that retention has deleted."),
	number("skipped", rules.Count, allScopes, "unread records that a reset of its offsets has jumped over; it shows them for a minute",
		(*Subject).Skipped),
	number("produce_rate", rules.Rate, allScopes, "records written each second, over the last minute",
		func(s *Subject) float64 { return s.reading().ProduceRate }).ofLogsToo().withUsual().
		asMetric("produce_rate", "Records written each second."),
	number("consume_rate", rules.Rate, allScopes,
		"records committed each second, over the last minute, or the last three commits if they span more; "+
			"0 once stalled for a minute and two commit intervals",
		func(s *Subject) float64 { return s.reading().ConsumeRate }).withUsual().
		asMetric("consume_rate", "Records committed each second."),
	number("lag_time", rules.Duration, allScopes, "lag / consume_rate; 0 without lag, and infinite when nothing moves",
		func(s *Subject) float64 { return s.reading().LagTime() }).
		asMetric("lag_time_seconds", "Its lag over its consume rate."),
	number("lag_age", rules.Duration, allScopes,
		"how long the oldest uncommitted record has waited; only a lower bound if it was written before lagwatch started",
		func(s *Subject) float64 { return s.reading().LagAge }).fromAges().
		asMetric("lag_age_seconds", "How long its oldest uncommitted record has waited."),
	number("stalled_for", rules.Duration, allScopes,
		"how long records have waited with no progress; committing the same offset again is not progress",
		func(s *Subject) float64 { return s.reading().StalledFor }).fromAges().
		asMetric("stalled_seconds", "How long records have waited with no progress."),
	number("commit_interval", rules.Duration, allScopes,
		"how long the group usually leaves a topic's records uncommitted when it is healthy and running; of a group, the longest",
		func(s *Subject) float64 { return series.Seconds(s.CommitInterval()) }).
		asMetric("commit_interval_seconds", "How long it habitually leaves records uncommitted."),
	number("behind", rules.Duration, allScopes,
		"how far it is outside what is normal for it; near 0 for any healthy group, however rarely it commits or runs",
		func(s *Subject) float64 { return s.reading().Behind }).fromAges().withUsual().
		asMetric("behind_seconds", "How long its oldest uncommitted record has waited, beyond what is normal for it."),
	number("lateness", rules.Ratio, allScopes,
		"behind, as a share of how far behind it may be; above 1 it is late, which by default needs a behind over 50s and a lag_age over 1m",
		func(s *Subject) float64 { return s.reading().Lateness }).fromAges(),
	number("behind_for", rules.Duration, groupOnly,
		"how long its lateness has been over 0.1 without a break; only the time for which lagwatch has watched it counts",
		(*Subject).behindFor).fromAges(),
	number("late_after", rules.Duration, allScopes, "1m, unless an override says otherwise; of a group, that of its latest topic",
		func(s *Subject) float64 {
			return series.Seconds(cmp.Or(s.declaredLateAfter(), normal.DefaultLateAfter))
		}),
	number("declared_late_after", rules.Duration, allScopes, "the same, but 0 unless an override gives it",
		func(s *Subject) float64 { return series.Seconds(s.declaredLateAfter()) }),
	number("assumed_delay", rules.Duration, partitionOrTopic,
		"how long it has always held records before it commits them, which no override explains; "+
			"it shows for ten minutes, half an hour after lagwatch has found it",
		func(s *Subject) float64 { return series.Seconds(s.Subscription.Habit.NewFloor(s.Meter.Now)) }),
	number("catch_up_time", rules.Duration, allScopes,
		"lag / (consume_rate - produce_rate); 0 without lag, and infinite when it is not catching up",
		func(s *Subject) float64 { return s.reading().CatchUpTime() }).
		asMetric("catch_up_seconds", "When it will have caught up; infinite if it is not catching up."),

	// Where its lag is going.
	number("baseline_lag", rules.Count, allScopes,
		"the lowest lag of the last period, which is the trough of the sawtooth; "+
			"a period is a minute, or a little over commit_interval if that is longer",
		func(s *Subject) float64 { return s.Sum(func(p *model.Position) float64 { return p.Trend.Baseline() }) }),
	number("baseline_growth", rules.Rate, allScopes, "how fast baseline_lag rises, over the last five periods",
		func(s *Subject) float64 {
			return s.Sum(func(p *model.Position) float64 { return p.Trend.Growth(&s.Group.Past.Periods) })
		}).signed(),
	text("shape", allScopes, "the shape of the lag's curve", (*Subject).shape).oneOf(shapes).fromAges(),

	// How its partitions compare.
	number("skew", rules.Ratio, partitionOnly,
		"its lag divided by the median lag of the topic's other partitions, or by 1 if that median is less; "+
			"1 on a topic of one partition",
		func(s *Subject) float64 { return s.Meter.lagSkew(s.Subscription, s.Position) }),
	number("traffic_skew", rules.Ratio, partitionOnly, "the same as skew, but of produce_rate",
		func(s *Subject) float64 { return s.Meter.TrafficSkew(s.Subscription, s.Position) }),
	number("lag_share", rules.Ratio, partitionOnly, "its share of its topic's lag, from 0 to 1",
		func(s *Subject) float64 { return s.reading().Lag / max(1, s.Subscription.Reading.Lag) }).atMost(1),
	number("max_lag", rules.Count, topicOrGroup, "the greatest lag of any partition",
		func(s *Subject) float64 { return s.max(func(p *model.Position) float64 { return p.Lag }) }),
	number("max_lag_time", rules.Duration, topicOrGroup, "the greatest lag_time of any partition",
		func(s *Subject) float64 {
			return s.max(func(p *model.Position) float64 {
				return model.Reading{Lag: p.Lag, ConsumeRate: p.ConsumeRate}.LagTime()
			})
		}).
		asMetric("max_lag_time_seconds", "The same, of its worst partition."),
	number("max_skew", rules.Ratio, topicOrGroup, "the greatest skew of any partition", (*Subject).maxSkew),
	function("lag_quantile", rules.Quantile, "the q-quantile of its partitions' lags, interpolated", (*Subject).lagQuantile),

	// What the log does to it.
	number("time_to_loss", rules.Duration, allScopes,
		"an estimate of when retention will delete unread records; "+
			"while there is lag, it is unknown until lagwatch has seen retention delete something; infinite on a repartition topic of Kafka Streams",
		(*Subject).TimeToLoss).
		asMetric("time_to_loss_seconds", "When retention will delete unread records."),
	number("held_back", rules.Count, allScopes, "the part of lag that is behind an open transaction",
		(*Subject).HeldBack),
	number("ahead_by", rules.Count, allScopes, "how far its commits lie beyond a high-watermark that was polled after them",
		(*Subject).AheadBy),
	number("assumed_markers", rules.Count, allScopes,
		"offsets at the end of a log that are taken for transaction markers and left out of lag, "+
			"because lagwatch may not read the topic to check",
		func(s *Subject) float64 {
			return s.Sum(func(p *model.Position) float64 { return float64(p.Log.AssumedGaps(p.Offset)) })
		}),

	// How its members commit.
	number("since_commit", rules.Duration, partitionOnly, "the time since its owner last committed anything, even the same offset",
		func(s *Subject) float64 { return sinceCommit(s.Group, s.Position) }),
	number("records_per_commit", rules.Count, partitionOnly,
		"how far its owner's last commit advanced, over all the owner's partitions",
		func(s *Subject) float64 { return recordsPerCommit(s.Group, s.Position) }),
	number("poll_usage", rules.Ratio, allScopes,
		"how long a member with records waiting has gone without committing, beyond commit_interval, "+
			"as a share of max.poll.interval.ms; above 0.8 it risks being dropped; "+
			"unknown without members, or for a client that is known not to tell Kafka that interval",
		(*Subject).pollUsage).fromAges().
		asMetric("poll_usage_ratio", "How much of max.poll.interval.ms a member has used."),

	// The group as a whole.
	number("members", rules.Count, topicOrGroup, "the group's members",
		func(s *Subject) float64 { return float64(len(s.Group.Members)) }).
		asMetric("members", "Its members."),
	number("idle_members", rules.Count, topicOrGroup, "the members that own none of its partitions", (*Subject).idleMembers),
	number("partitions", rules.Count, topicOrGroup, "the partitions that are committed or assigned; of a log, all",
		func(s *Subject) float64 { return float64(s.reading().Partitions) }).ofLogsToo(),
	number("absent", rules.Count, groupOnly, "1 if an override requires it, and it has neither offsets nor members; else 0",
		func(s *Subject) float64 {
			if s.Group.IsAbsent() {
				return 1
			}
			return 0
		}).atMost(1),
	number("abandoned_topics", rules.Count, groupOnly, "the topics that it has offsets on, but no longer reads",
		func(s *Subject) float64 { return s.Group.AbandonedTopics() }),
	function("rebalances", rules.Window, "the rebalances in this window that gave a partition another owner; at most 1,000",
		func(s *Subject, window float64) float64 {
			return float64(len(s.Group.Rebalances.Get().Within(series.Duration(window), s.Meter.Now)))
		}),
	number("capacity", rules.Rate, topicOrGroup,
		"what its members can get through, at the speed that was last measured while one had a backlog; unknown until then",
		(*Subject).capacity).
		asMetric("capacity", "The best consume rate that it has kept up under a backlog."),
	number("sustained_rate", rules.Rate, groupOnly,
		"a lower bound on capacity, from the highest rate that a member has kept up for a minute", (*Subject).sustainedRate),
	number("members_needed", rules.Count, topicOrGroup,
		"the fewest members that would keep up with the group's traffic; infinite for a hot key, and unknown while capacity is",
		(*Subject).MembersNeeded),
	text("cause", allScopes, "why the group is behind; none when it is not",
		func(s *Subject) string { return s.Group.Diagnosis.Cause.String() }).oneOf(diagnose.Names()).fromAges(),

	// What becomes of the records that it reads.
	number("failure_share", rules.Ratio, groupOnly,
		"the share of its records that goes to one of its retry or dead-letter topics, over the last minute or 20 records; 0 if it has none",
		func(s *Subject) float64 { return s.failure().Share }),
	text("failure_topic", groupOnly, "that topic; empty if none gets any",
		func(s *Subject) string { return s.failure().Topic }),
	number("failure_suspects", rules.Count, groupOnly,
		"once that share has been far above what is usual for two minutes, how many groups may write the topic; 1 if this one does, and 0 if all is well",
		func(s *Subject) float64 { return float64(s.failure().Suspects) }),

	// Its objective.
	number("objective", rules.Ratio, groupOnly, "the share of time that its objective asks for; 0 if it has none",
		func(s *Subject) float64 { return s.Group.Budget.Share() }).atMost(1),
	number("budget_left", rules.Ratio, groupOnly,
		"the share that is left of the time for which it may miss its objective in 28 days; negative once that is spent",
		func(s *Subject) float64 { return s.Group.Budget.Left(s.Meter.Now) }).signed(),
	{
		Signal: rules.Signal{
			Name: "burn_rate", Unit: rules.Ratio, Takes: rules.LongWindow, Scopes: groupOnly,
			Meaning: "how fast that budget went in this window, of 1m to 6h; at 1 it would last for just 28 days",
		},
		call: func(s *Subject, window float64) float64 {
			return s.Group.Budget.Burn(s.Meter.Now, series.Duration(window))
		},
	},

	// The time.
	clock("hour", "the hour of the day in this time zone, from 0 to 23", func(now time.Time) float64 { return float64(now.Hour()) }),
	clock("weekday", "the day of the week in this time zone, from 1 for Monday to 7 for Sunday",
		func(now time.Time) float64 { return float64((now.Weekday()+6)%7 + 1) }),

	// A topic by itself.
	number("retained", rules.Count, logOnly,
		"the offsets between the start and the end of its partitions, which is its records unless it is compacted or transactional",
		func(s *Subject) float64 { return s.Topic().Retained() }),
	number("silent_for", rules.Duration, logOnly,
		"how long nothing has been written to it; 0 for the first ten minutes, and unless it has always been written to at this time",
		func(s *Subject) float64 { return series.Seconds(s.Topic().Writes.SilentFor(s.Meter.Now)) }),
}
