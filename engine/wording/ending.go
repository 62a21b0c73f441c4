package wording

import (
	"fmt"
	"strings"

	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
	"lagwatch/internal/text/human"
	"lagwatch/rules"
)

// writeOffOf sums up the write-offs of the kind that best says why an alert ended.
func writeOffOf(s measure.Subject, a *alerting.Instance) (sum model.WriteOff, found bool) {
	clearingSince := s.Meter.Now.Add(-a.Timer.Elapsed() - model.OneWriteOffWithin)
	for _, w := range s.Group.WriteOffs.Get() {
		since := a.ActiveAt.Add(-model.OneWriteOffWithin)
		if w.Kind >= model.LogCut {
			since = clearingSince
		}
		switch {
		case w.At < since || (s.Subscription != nil && w.Topic != s.Subscription.Topic.Name):
		case !found || w.Kind < sum.Kind:
			sum = w
			found = true
		case w.Kind == sum.Kind && w.Kind != model.TopicLeft:
			sum.Records += w.Records
		}
	}
	return sum, found
}

// describeEnd says how an alert ended whose condition has cleared, or whose subject is no longer judged.
func describeEnd(s measure.Subject, a *alerting.Instance, how alerting.Resolution) (alerting.Resolution, string) {
	if s.Scope() == rules.Log {
		return how, describeLogEnd(s, how)
	}
	w, found := writeOffOf(s, a)
	name, records, rest := s.Name(), human.Count(float64(w.Records), "record"), " "+describeRemainingLag(s)
	rest = strings.TrimRight(rest+" "+describeEviction(s.Group), " ")
	switch {
	case found && w.Kind == model.TopicLeft && w.Successor != "":
		return alerting.Removed, fmt.Sprintf("%s has been replaced by %s, which reads %s from where it stopped.", s.Group.Name, w.Successor, w.Topic)
	case found && w.Kind == model.TopicLeft:
		return alerting.Removed, fmt.Sprintf("%s no longer reads %s, where it left %s unread.", s.Group.Name, w.Topic, records)
	case how == alerting.Removed:
		return alerting.Removed, name + " is no longer watched: its offsets or its topic were deleted, or the group stopped reading it."
	case !found && s.Reading().Lateness >= model.ClearLateness:
		return alerting.Recovered, fmt.Sprintf("This alert has cleared, but %s is still behind.", name) + rest
	case !found && isNoticeOfDelay(s, a):
		return alerting.Expected, fmt.Sprintf("Nothing has changed: %s is taken to hold back records on purpose.", name) + rest
	case !found && s.AcceptedBy() != "":
		return alerting.Expected, fmt.Sprintf("%s has said that this wait of %s is normal. It pages again if it goes beyond what that allows.", s.AcceptedBy(), name) + rest
	case !found:
		return alerting.Recovered, name + " has recovered." + rest
	}

	switch w.Kind {
	case model.OffsetsReset:
		return alerting.Skipped, fmt.Sprintf("%s skipped %s: its offsets were moved forward over them.", name, records) + rest
	case model.LostJumpedOver:
		return alerting.Skipped, fmt.Sprintf("%s skipped %d records that retention had deleted.", name, w.Records) + rest
	case model.OffsetsDeleted:
		return alerting.Removed, fmt.Sprintf("The offsets of %s on %s, or that topic, were deleted while it had %s unread.", s.Group.Name, w.Topic, records) + rest
	case model.LogOvertook:
		return alerting.Skipped, fmt.Sprintf("The log of %s has grown past the offset that %s had committed, so it may have skipped %s.",
			w.Topic, s.Group.Name, records) + rest
	case model.LogCut:
		return alerting.Truncated, fmt.Sprintf("The log of %s was cut back, and lost %s that %s had not read.", w.Topic, records, s.Group.Name) + rest
	case model.Redeclared:
		return alerting.Expected, fmt.Sprintf("An override now allows the lag of %s.", name) + rest
	default:
		return alerting.Expected, fmt.Sprintf("lagwatch has learned that %s holds back records of %s on purpose.", s.Group.Name, w.Topic) + rest
	}
}

// isNoticeOfDelay is for the one built-in rule about a group's topic. That closes by itself, while the delay goes on.
func isNoticeOfDelay(s measure.Subject, a *alerting.Instance) bool {
	return a.Rule.Builtin && s.Scope() == rules.Topic && s.Subscription.Interval() > s.Subscription.Period()
}

// describeLogEnd never says that the records were dealt with, which lagwatch cannot know.
func describeLogEnd(s measure.Subject, how alerting.Resolution) string {
	if how == alerting.Removed {
		return s.Name() + " is no longer watched: it was deleted, or no group reads it any more."
	}
	return "The rule's condition no longer holds. " + describeLog(s)
}
