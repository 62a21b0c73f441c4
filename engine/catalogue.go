package engine

import (
	"slices"

	"lagwatch/rules"
)

// A signal is an entry of the catalogue, with the way to read it.
type signal struct {
	rules.Signal
	number func(*subject) float64
	text   func(*subject) string
	call   func(*subject, float64) float64
	label  bool // it names the subject, so views do not list it again
}

var (
	everywhere  = []rules.Scope{rules.Partition, rules.Topic, rules.Group}
	withinTopic = []rules.Scope{rules.Partition, rules.Topic}
	narrow      = []rules.Scope{rules.Partition}
	wide        = []rules.Scope{rules.Topic, rules.Group}
)

func number(name string, unit rules.Unit, scopes []rules.Scope, meaning string, read func(*subject) float64) signal {
	return signal{Signal: rules.Signal{Name: name, Unit: unit, Scopes: scopes, Meaning: meaning}, number: read}
}

func text(name string, scopes []rules.Scope, meaning string, read func(*subject) string) signal {
	return signal{Signal: rules.Signal{Name: name, Unit: rules.Text, Scopes: scopes, Meaning: meaning}, text: read}
}

func function(name string, takes rules.Parameter, meaning string, read func(*subject, float64) float64) signal {
	return signal{Signal: rules.Signal{Name: name, Unit: rules.Count, Takes: takes, Scopes: wide, Meaning: meaning}, call: read}
}

func (s signal) asLabel() signal {
	s.label = true
	return s
}

func (s signal) signed() signal {
	s.Signed = true
	return s
}

func (s signal) atMost(most float64) signal {
	s.AtMost = most
	return s
}

func (s signal) oneOf(values []string) signal {
	s.Values = values
	return s
}

// catalogue is the one list of signals, for the compiler, the API and the manual.
var catalogue = []signal{
	text("cluster", everywhere, "the cluster's name",
		func(s *subject) string { return s.engine.cluster }).asLabel(),
	text("group", everywhere, "the consumer group's id",
		func(s *subject) string { return s.group.name }).asLabel(),
	text("topic", withinTopic, "the topic's name",
		func(s *subject) string { return s.subscription.topic.name }).asLabel(),
	number("partition", rules.Count, narrow, "the partition's number",
		func(s *subject) float64 { return float64(s.position.partition) }).asLabel(),
	text("member", narrow, "the member id of the partition's owner; empty if it has none",
		func(s *subject) string { return s.owner().ID }),
	text("client_id", narrow, "the owner's client id",
		func(s *subject) string { return s.owner().ClientID }),
	text("host", narrow, "the owner's address, with no leading slash",
		func(s *subject) string { return s.owner().Host }),

	number("lag", rules.Count, everywhere, "the high-watermark minus the committed offset, without lost offsets and those known to hold no record; never negative",
		func(s *subject) float64 { return s.reading().lag }),
	number("lost", rules.Count, everywhere, "unread records that retention has deleted",
		func(s *subject) float64 { return s.reading().lost }),
	number("produce_rate", rules.Rate, everywhere, "records written each second, over the last minute",
		func(s *subject) float64 { return s.reading().produceRate }),
	number("consume_rate", rules.Rate, everywhere, "records committed each second, over the last minute, or the last three commits if they span more; 0 once stalled for a minute and two commit intervals",
		func(s *subject) float64 { return s.reading().consumeRate }),
	number("lag_time", rules.Duration, everywhere, "lag / consume_rate; 0 without lag, and infinite when nothing moves",
		func(s *subject) float64 { return s.reading().lagTime() }),
	number("lag_age", rules.Duration, everywhere, "how long the oldest uncommitted record has waited; a lower bound for one from before the history of its partition",
		func(s *subject) float64 { return s.reading().lagAge }),
	number("stalled_for", rules.Duration, everywhere, "how long records have waited with no progress; committing the same offset again is not progress",
		func(s *subject) float64 { return s.reading().stalledFor }),
	number("commit_interval", rules.Duration, everywhere, "the longest that the group habitually leaves waiting records uncommitted when it is healthy",
		func(s *subject) float64 { return s.group.interval().seconds() }),
	number("behind", rules.Duration, everywhere, "lag_age without that habit: near 0 for any healthy group, however rarely it commits",
		func(s *subject) float64 { return s.reading().behind }),
	number("catch_up_time", rules.Duration, everywhere, "lag / (consume_rate - produce_rate); 0 without lag, and infinite when it is not catching up",
		func(s *subject) float64 { return s.reading().catchUpTime() }),

	number("baseline_lag", rules.Count, everywhere, "the trough of the sawtooth: the least lag of the last period, which is a minute, or a little over commit_interval if that is longer",
		func(s *subject) float64 { return s.total((*position).baseline) }),
	number("baseline_growth", rules.Rate, everywhere, "how fast the troughs rise, over the last five periods",
		func(s *subject) float64 { return s.total(s.group.baselineGrowth) }).signed(),
	text("shape", everywhere, "the curve of its lag",
		func(s *subject) string { return shapeNames[s.shape()] }).oneOf(shapeNames[:]),

	number("skew", rules.Ratio, narrow, "its lag over the median lag of the topic's other partitions, or over 1 if that is less; 1 on a topic of one partition",
		func(s *subject) float64 { return skew(s.reading().lag, s.engine.ranked(s.subscription).lags) }),
	number("traffic_skew", rules.Ratio, narrow, "the same, of its produce_rate",
		func(s *subject) float64 { return skew(s.reading().produceRate, s.engine.ranked(s.subscription).rates) }),
	number("lag_share", rules.Ratio, narrow, "its part of its topic's lag, from 0 to 1",
		func(s *subject) float64 { return s.reading().lag / max(1, s.subscription.reading.lag) }).atMost(1),
	number("max_lag", rules.Count, wide, "the greatest lag of any partition",
		func(s *subject) float64 { return s.most(func(p *position) float64 { return p.reading.lag }) }),
	number("max_lag_time", rules.Duration, wide, "the greatest lag_time of any partition",
		func(s *subject) float64 { return s.most(func(p *position) float64 { return p.reading.lagTime() }) }),
	number("max_skew", rules.Ratio, wide, "the greatest skew of any partition", (*subject).maxSkew),
	function("lag_quantile", rules.Quantile, "the lag that this share of its partitions is at or below, interpolated", (*subject).lagQuantile),

	number("time_to_loss", rules.Duration, everywhere, "an estimate of when retention will delete unread records; unknown under lag until retention has been seen to delete something",
		func(s *subject) float64 { return s.fewest((*position).timeToLoss) }),
	number("held_back", rules.Count, everywhere, "the part of lag that is behind an open transaction",
		func(s *subject) float64 { return s.total((*position).heldBack) }),
	number("ahead_by", rules.Count, everywhere, "how far its commits lie beyond a watermark that was asked for after them",
		func(s *subject) float64 { return s.total((*position).aheadBy) }),
	number("assumed_markers", rules.Count, everywhere, "last offsets that are left out of lag as transaction markers, unchecked, because lagwatch may not read the topic",
		func(s *subject) float64 {
			return s.total(func(p *position) float64 { return float64(p.log.assumed(p.offset)) })
		}),

	number("since_commit", rules.Duration, narrow, "the time since its owner last committed anything, even the same offset",
		func(s *subject) float64 { return s.group.sinceCommit(s.position) }),
	number("records_per_commit", rules.Count, narrow, "how far its owner's last commit advanced, over all the owner's partitions",
		func(s *subject) float64 { return s.group.recordsPerCommit(s.position) }),
	number("poll_usage", rules.Ratio, everywhere, "how much of max.poll.interval.ms a member with records waiting has gone without committing, beyond commit_interval; 0.8 is the danger line; unknown without members",
		func(s *subject) float64 { return s.most(s.group.pollUsage) }),

	number("members", rules.Count, wide, "the group's members",
		func(s *subject) float64 { return float64(len(s.group.members)) }),
	number("idle_members", rules.Count, wide, "the members that own none of its partitions", (*subject).idleMembers),
	number("partitions", rules.Count, wide, "the partitions that are committed or assigned",
		func(s *subject) float64 { return s.reading().partitions }),
	number("abandoned_topics", rules.Count, []rules.Scope{rules.Group}, "the topics that it has offsets on, but no longer reads",
		func(s *subject) float64 { return float64(len(s.group.abandonedTopics())) }),
	function("rebalances", rules.Window, "the generations or epochs in this window that changed who owns what; at most 1,000",
		func(s *subject, window float64) float64 {
			return s.group.rebalances.since(s.engine.now - instant(window*float64(second)))
		}),
	number("capacity", rules.Rate, wide, "the best consume_rate kept up for a minute with a backlog on most of its traffic; unknown until there was one",
		func(s *subject) float64 { return s.capacity().best() }),
	number("members_needed", rules.Count, wide, "the members that would keep up with produce_rate, each doing its share of capacity",
		func(s *subject) float64 { return s.capacity().membersFor(s.reading().produceRate) }),
	text("cause", everywhere, "why the group is behind; none when it is not",
		func(s *subject) string { return s.group.cause.String() }).oneOf(causeNames[:]),
}

var signalList = Catalogue()

// Catalogue lists the signals that rules can use.
func Catalogue() rules.Catalogue {
	list := make(rules.Catalogue, len(catalogue))
	for i, s := range catalogue {
		list[i] = s.Signal
		list[i].Scopes = slices.Clone(s.Scopes)
		list[i].Values = slices.Clone(s.Values)
	}
	return list
}
