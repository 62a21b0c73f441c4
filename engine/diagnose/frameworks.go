package diagnose

import (
	"fmt"
	"math"
	"time"

	"lagwatch/engine/framework"
	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
)

// A cause's own advice holds for any client, so it names no client's setting. This file has what is true of only some.

// byFramework is the advice that some frameworks get in place of a cause's own.
type byFramework map[framework.Kind]func(Facts) string

func (r *row) adviceFor(f Facts) string {
	if r.onFailureTopic != nil && f.FailuresOf != "" {
		return r.onFailureTopic(f)
	}
	if advice := r.instead[f.Framework.Kind]; advice != nil {
		return advice(f)
	}
	return r.advice(f)
}

// offsetsTool is the one of Kafka's tools that can change a group's offsets.
func offsetsTool(f Facts) string {
	if f.Framework.Kind == framework.ShareGroup {
		return "kafka-share-groups.sh"
	}
	return "kafka-consumer-groups.sh"
}

// Nothing in Kafka tells Flink from another consumer that assigns its own partitions.
const (
	ifFlink           = "It commits without joining its group, as Flink does. "
	flinkIgnoresReset = "Flink restarts from its checkpoint, so a reset of its offsets does nothing."
)

// afterConnectStatus is for advice that starts, as nearly all in Connect does, with the state of the tasks.
func afterConnectStatus(advice string) func(Facts) string {
	return func(f Facts) string {
		return fmt.Sprintf("Ask Kafka Connect for GET /connectors/%s/status. %s", f.Framework.Connector, advice)
	}
}

// loopAdvice is by client, since each gives up on a slow member in its own way.
var loopAdvice = byFramework{
	framework.Java: func(f Facts) string {
		return `Look in its members' logs for crashes or "poll timeout has expired". ` + pollBudget(f, "max.poll.records", "max.poll.interval.ms")
	},
	framework.KafkaPython: pythonLoopAdvice,
	framework.Aiokafka:    pythonLoopAdvice,
	framework.Librdkafka: fixed(`Look in its members' logs for crashes or "Application maximum poll interval". ` +
		"Keep the work between two polls well under max.poll.interval.ms."),
	framework.KafkaJS: fixed(`Look in its members' logs for crashes or "The coordinator is not aware of this member". ` +
		"A handler that takes longer than sessionTimeout must call heartbeat()."),
	framework.Connect: afterConnectStatus(`If tasks are dropped for "poll timeout has expired", ` +
		"lower consumer.override.max.poll.records, or raise consumer.override.max.poll.interval.ms."),
	framework.Streams: fixed("Look in the application's log for StreamThreads that die and are replaced, or for TaskMigratedException, " +
		"which means that a thread took longer than max.poll.interval.ms. Each move restores state, which num.standby.replicas shortens."),
}

func pythonLoopAdvice(f Facts) string {
	return "Look in its members' logs for crashes or CommitFailedError. " + pollBudget(f, "max_poll_records", "max_poll_interval_ms")
}

// pollBudget says how many records a poll may return without the member being dropped from its group.
func pollBudget(f Facts, recordsSetting, intervalSetting string) string {
	rule := fmt.Sprintf("Keep %s × the time per record under 0.8 × %s", recordsSetting, intervalSetting)
	if f.TimePerRecord == 0 {
		return rule + "."
	}
	allowedBy := func(interval time.Duration) string {
		return human.Count(float64(max(1, interval*4/5/f.TimePerRecord)), "record")
	}
	perRecord := shortTime(f.TimePerRecord)
	if f.MaxPollInterval == 0 {
		return fmt.Sprintf("%s: at %s a record, each minute of the interval allows %s.", rule, perRecord, allowedBy(time.Minute))
	}
	ms := human.Number(series.Seconds(f.MaxPollInterval) * 1000)
	return fmt.Sprintf("%s: at %s a record, its %s ms allow %s.", rule, perRecord, ms, allowedBy(f.MaxPollInterval))
}

var stuckAdvice = byFramework{
	framework.Connect: func(f Facts) string {
		return atPlace(lookAtRecord)(f) + " " + afterConnectStatus("If a converter or a transform fails on the record, "+
			"errors.tolerance=all with errors.deadletterqueue.topic.name sets it aside.")(f)
	},
	framework.Streams: func(f Facts) string {
		return atPlace(lookAtRecord)(f) + " A task that is restoring its state stands still too. If the record is at fault, " +
			"skip it, or let the application's deserialization or processing exception handler set it aside."
	},
	framework.ShareGroup: func(f Facts) string {
		return atPlace(lookAtRecord)(f) + " A share group stays at its oldest record that is neither accepted nor rejected. " +
			"Find the member that holds it, and have it reject the record if it can never be processed."
	},
	framework.SelfAssigned: func(f Facts) string {
		return atPlace(lookAtRecord)(f) + " " + ifFlink + "If the record is at fault, have the job drop it. " + flinkIgnoresReset
	},
}

var scalingAdvice = byFramework{
	framework.Connect: func(f Facts) string {
		return scalingBy(f, "tasks.max of the connector "+f.Framework.Connector, "task")
	},
	framework.Streams: func(f Facts) string {
		return scalingBy(f, "num.stream.threads or the number of instances", "stream thread")
	},
	framework.ShareGroup: shareScaling,
}

// scalingBy never suggests more partitions, which break the joins and the state of a Streams application.
func scalingBy(f Facts, setting, unit string) string {
	if f.MostPartitions <= float64(f.Members) {
		return fmt.Sprintf("Speed up the processing. It has a %s for each of its %s, so raising %s does nothing.",
			unit, human.Count(f.MostPartitions, "partition"), setting)
	}
	advice := fmt.Sprintf("Raise %s, up to %s in all.", setting, human.Count(f.MostPartitions, unit))
	if f.MembersNeeded <= f.MostPartitions {
		advice += membersNeeded(f)
	}
	return advice
}

func shareScaling(f Facts) string {
	return "Add members. Those of a share group take records from the same partitions, so it can use more members than it has partitions." +
		membersNeeded(f)
}

func membersNeeded(f Facts) string {
	if f.MembersNeeded > float64(f.Members) && !math.IsInf(f.MembersNeeded, 1) {
		return fmt.Sprintf(" It needs %s to keep up, and has %d.", human.Number(f.MembersNeeded), f.Members)
	}
	return ""
}
