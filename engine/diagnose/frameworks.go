package diagnose

import (
	"fmt"
	"regexp"

	"lagwatch/internal/text/human"
)

// A Framework is what runs a group's consumers, where that changes the advice. Its zero value is any other consumer.
type Framework struct {
	Connector string // the name of a Kafka Connect sink
	Streams   bool
}

// These are the client ids that the frameworks give their consumers by default.
var (
	connectClient = regexp.MustCompile(`^connector-consumer-(.+)-\d+$`)
	streamsClient = regexp.MustCompile(`-StreamThread-\d+-consumer$`)
)

// FrameworkOf recognises a framework by the client id of one of its members.
func FrameworkOf(clientID string) Framework {
	if match := connectClient.FindStringSubmatch(clientID); match != nil {
		return Framework{Connector: match[1]}
	}
	return Framework{Streams: streamsClient.MatchString(clientID)}
}

// String gives the value of the annotation "framework".
func (f Framework) String() string {
	switch {
	case f.Connector != "":
		return "Kafka Connect"
	case f.Streams:
		return "Kafka Streams"
	default:
		return ""
	}
}

// adviceFor gives a cause's advice in the terms of the group's framework, if the cause has any.
func (r *row) adviceFor(f Facts) string {
	switch {
	case f.Framework.Connector != "" && r.connect != nil:
		return r.connect(f)
	case f.Framework.Streams && r.streams != nil:
		return r.streams(f)
	default:
		return r.advice(f)
	}
}

// afterConnectStatus is for advice that starts, as nearly all in Connect does, with the state of the tasks.
func afterConnectStatus(advice string) func(Facts) string {
	return func(f Facts) string {
		return fmt.Sprintf("Ask Kafka Connect for GET /connectors/%s/status. %s", f.Framework.Connector, advice)
	}
}

func connectStuckAdvice(f Facts) string {
	return atPlace(lookAtRecord)(f) + " " + afterConnectStatus("If a converter or a transform fails on the record, "+
		"errors.tolerance=all with errors.deadletterqueue.topic.name sets it aside.")(f)
}

func streamsStuckAdvice(f Facts) string {
	return atPlace(lookAtRecord)(f) + " A task that is restoring its state stands still too. If the record is at fault, " +
		"let the application's deserialization or processing exception handler set it aside."
}

func connectScaling(f Facts) string {
	return scalingBy(f, "tasks.max of the connector "+f.Framework.Connector, "task")
}

func streamsScaling(f Facts) string {
	return scalingBy(f, "num.stream.threads or the number of instances", "stream thread")
}

// scalingBy never suggests more partitions, which break the joins and the state of a Streams application.
func scalingBy(f Facts, setting, unit string) string {
	if f.MostPartitions <= float64(f.Members) {
		return fmt.Sprintf("Speed up the processing. It has a %s for each of its %s, so raising %s does nothing.",
			unit, human.Count(f.MostPartitions, "partition"), setting)
	}
	advice := fmt.Sprintf("Raise %s, up to %s in all.", setting, human.Count(f.MostPartitions, unit))
	if f.MembersNeeded > float64(f.Members) && f.MembersNeeded <= f.MostPartitions {
		advice += fmt.Sprintf(" It needs %s to keep up, and has %d.", human.Number(f.MembersNeeded), f.Members)
	}
	return advice
}
