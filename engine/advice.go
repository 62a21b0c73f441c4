package engine

import (
	"cmp"
	"fmt"
	"math"

	"lagwatch/internal/human"
)

// nextStep never starts with a restart, which hides the cause and can repeat or skip records.
func (r *report) nextStep() string {
	g := r.group
	step := r.cure()
	if _, blamed := r.engine.suspects.blames(g.leader); blamed {
		step = fmt.Sprintf("Check broker %d first: its disks, network and request queue. If it is well: %s", g.leader, step)
	}
	if g.draining && g.cause > causeAheadOfLog {
		step = "It is catching up, so let it run. To find what happened: " + step
	}
	return step
}

func (r *report) cure() string {
	var first place
	cause := r.group.cause
	if len(r.group.places) > 0 {
		first = r.group.places[0]
	}
	if cause.hasPlaces() && (first.position == nil || (cause == causeSlowMember && first.owner == nil)) { // as can be after a restart
		return "Follow the runbook's section for this cause."
	}
	switch cause {
	case causeNone:
		return "lagwatch sees no fault: the group commits within its habit. If this is normal for it, raise the rule's threshold."
	case causeDataLoss:
		return fmt.Sprintf("Raise retention on %s now, to stop further loss. Offsets %d to %d of partition %d are gone, and must come from their source.",
			first.topic(), first.offset, first.log.start-1, first.partition)
	case causeAheadOfLog:
		return fmt.Sprintf("It has committed offset %d of %s, which ends at %d, so it will skip records or be reset. Find what wrote that offset "+
			"(a copy from another cluster, a topic made anew, an unclean election), and set the right one with kafka-consumer-groups.sh --reset-offsets.",
			first.offset, first, first.log.end)
	case causeRewound:
		step := "If that was not a planned replay, find who reset them, check auto.offset.reset, and expect duplicates downstream."
		if first.rewoundFrom == 0 {
			return "Its offsets were moved back. " + step
		}
		return fmt.Sprintf("Its offsets were moved back: it has %s up to offset %d to read again. %s", first, first.rewoundFrom, step)
	case causeOpenTransaction:
		if first.log.holder != "" {
			return fmt.Sprintf("The producer with transactional id %s has left a transaction open at offset %d of %s. Mend or stop it; the consumer is not at fault.",
				first.log.holder, first.log.stable, first)
		}
		return fmt.Sprintf("A producer has left a transaction open at offset %d of %s. Find it with kafka-transactions.sh describe-producers; the consumer is not at fault.",
			first.log.stable, first)
	case causeRebalanceLoop:
		return "Members keep dropping out, so records may be processed twice. Look in their logs for crashes or \"poll timeout has expired\". " + r.pollBudget()
	case causeNoMembers:
		return "Its consumers have gone. Find out why the last one left (a crash, a failed deploy, a scale to zero), then bring the group back."
	case causeHotPartition:
		return fmt.Sprintf("%s gets %s, %s times the topic's other partitions. Find the key behind that, and spread or salt it. More members will not help: a partition has only one.",
			first, human.Rate(first.reading.produceRate), human.Number(skew(first.reading.produceRate, r.engine.ranked(first.in).rates)))
	case causeTrafficSurge:
		return "Producers write more than usual, and the group works as fast as ever. " + r.scaling()
	case causeIntermittent:
		return "It stops and starts. Look in the processing logic for what pauses it (GC, locks, retries with backoff), then for timeouts in the database or service downstream. " +
			"Batch those calls, or make them asynchronous."
	case causeStalled:
		return "Nothing is being committed. Take a thread dump of a consumer and check what it waits on, such as a database or a lock, before you restart it."
	case causeSlowMember:
		return fmt.Sprintf("The other members keep up. On %s, check CPU throttling, GC pauses and noisy neighbours, and take a thread dump of %s.", first.owner.Host, first.owner.ClientID)
	case causeStuckPartition:
		return fmt.Sprintf("Look at the record at offset %d of %s, and at its consumer's log. If it can never be processed, send it to a dead-letter topic in place of retrying it without end.",
			first.offset, first)
	case causeSlowConsumer:
		return "Traffic is ordinary, and the group has slowed." + r.timePerRecord() + " Check the processing logic and the last deploy, then the database or service downstream. " +
			"Batch those calls, or make them asynchronous."
	default:
		return "The evidence fits no known cause. Work from the outside in: group state, processing logic, client settings, downstream, host, then broker and network."
	}
}

func (r *report) timePerRecord() string {
	if r.group.perRecord == 0 {
		return ""
	}
	return fmt.Sprintf(" A member takes %s over each record.", shortTime(r.group.perRecord))
}

func shortTime(t instant) string {
	if ms := t.seconds() * 1000; ms < 1000 {
		return human.Number(ms) + "ms"
	}
	return human.Number(t.seconds()) + "s"
}

func (r *report) pollBudget() string {
	const rule = "Keep max.poll.records × the time per record under 0.8 × max.poll.interval.ms"
	g := r.group
	if g.perRecord == 0 {
		return rule + "."
	}
	allowed := human.Count(float64(max(1, cmp.Or(g.maxPoll, minute)*4/5/g.perRecord)), "record")
	if g.maxPoll == 0 {
		return fmt.Sprintf("%s: at %s a record, each minute of the interval allows %s.", rule, shortTime(g.perRecord), allowed)
	}
	return fmt.Sprintf("%s: at %s a record, its %s ms allow %s.", rule, shortTime(g.perRecord), human.Number(g.maxPoll.seconds()*1000), allowed)
}

func (r *report) scaling() string {
	const limit = "more members than partitions do nothing"
	partitions := 0.0
	for s := range r.subscriptions() { // the usual assignors share out each topic alone
		greatest(&partitions, s.reading.partitions)
	}
	needed := r.group.capacity.membersFor(r.reading().produceRate)
	switch {
	case math.IsNaN(needed):
		return fmt.Sprintf("Add consumers, up to %s: %s.", human.Number(partitions), limit)
	case needed > partitions:
		return fmt.Sprintf("It needs %s, but has %s, and %s. Scale to %s, then add partitions or speed up the processing.",
			human.Count(needed, "member"), human.Count(partitions, "partition"), limit, human.Number(partitions))
	default:
		return fmt.Sprintf("It needs %s to keep up, and has %d. Go no further than %s: %s.",
			human.Count(needed, "member"), len(r.group.members), human.Number(partitions), limit)
	}
}
