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

func (s signal) asLabel() signal {
	s.label = true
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

	number("lag", rules.Count, everywhere, "the high-watermark minus the committed offset, without lost offsets; never negative",
		func(s *subject) float64 { return s.reading().lag }),
	number("lost", rules.Count, everywhere, "unread records that retention has deleted",
		func(s *subject) float64 { return s.reading().lost }),
	number("produce_rate", rules.Rate, everywhere, "records written each second, over the last minute",
		func(s *subject) float64 { return s.reading().produceRate }),
	number("consume_rate", rules.Rate, everywhere, "records committed each second, over the last minute, or the last three commits if they span more; 0 once stalled for a minute and two commit intervals",
		func(s *subject) float64 { return s.reading().consumeRate }),
	number("lag_time", rules.Duration, everywhere, "lag / consume_rate; 0 without lag, and infinite when nothing moves",
		func(s *subject) float64 { return s.reading().lagTime() }),
	number("lag_age", rules.Duration, everywhere, "how long the oldest uncommitted record has waited; a lower bound for one written before lagwatch started",
		func(s *subject) float64 { return s.reading().lagAge }),
	number("stalled_for", rules.Duration, everywhere, "how long records have waited with no progress; committing the same offset again is not progress",
		func(s *subject) float64 { return s.reading().stalledFor }),

	number("skew", rules.Ratio, narrow, "its lag over the median lag of the topic's other partitions, or over 1 if that is less; 1 on a topic of one partition",
		func(s *subject) float64 { return s.reading().skew }),
	number("lag_share", rules.Ratio, narrow, "its part of its topic's lag, from 0 to 1",
		func(s *subject) float64 { return s.reading().lagShare }),
	number("max_lag", rules.Count, wide, "the greatest lag of any partition",
		func(s *subject) float64 { return s.reading().maxLag }),
	number("max_lag_time", rules.Duration, wide, "the greatest lag_time of any partition",
		func(s *subject) float64 { return s.reading().maxLagTime }),
	number("max_skew", rules.Ratio, wide, "the greatest skew of any partition",
		func(s *subject) float64 { return s.reading().maxSkew }),

	number("members", rules.Count, wide, "the group's members",
		func(s *subject) float64 { return float64(len(s.group.members)) }),
	number("partitions", rules.Count, wide, "the partitions that are committed or assigned",
		func(s *subject) float64 { return s.reading().partitions }),
	text("cause", everywhere, "why the group is behind; none when it is not",
		func(s *subject) string { return s.group.cause.String() }).oneOf(causeNames[:]),
}

var signalList = Catalogue()

// Catalogue lists the signals that rules can use.
func Catalogue() rules.Catalogue {
	list := make(rules.Catalogue, len(catalogue))
	for i, s := range catalogue {
		list[i] = s.Signal
		list[i].Scopes, list[i].Values = slices.Clone(s.Scopes), slices.Clone(s.Values)
	}
	return list
}
