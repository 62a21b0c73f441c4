package diagnose

import (
	"fmt"

	"lagwatch/internal/text/human"
)

// causes is the one table of causes. They are tried from the top, and the first that fits is named.
// The first row is None, and the last is named when nothing fits, so those two have no check.
//
// To add a cause, add its row and its check. Alerts, rules and the dashboard take it from here,
// and "go test ./cmd/lagwatch -short -update" writes it into the manual and the runbook. A group with the new cause
// pages as ConsumerFallingBehind, unless rules.d/behind.yaml gives the cause to another rule.
var causes = []row{
	{
		name:   "none",
		advice: noFaultAdvice,
		runbook: Runbook{
			Summary: "One of your own rules has fired on a group that commits as often as it usually does. " +
				"If that is normal for the group, write the rule on `behind`, or raise its threshold.",
		},
	},
	{
		name:         "data_loss",
		pace:         UnevenPace,
		needsMembers: true,
		check:        hasLostRecords,
		evidence:     "Retention has deleted records that the group had not read.",
		overrules:    always,
		staysOnSkip:  true,
		lastingHarm:  true,
		advice: atPlace(func(p *Place) string {
			return fmt.Sprintf("Raise retention on %s now, to stop further loss. "+
				"Offsets %d to %d of partition %d are gone, and must come from their source.",
				p.Topic, p.Offset, p.LogStart-1, p.Partition)
		}),
		runbook: Runbook{
			Summary: "Retention has deleted records that the group had not read.",
			Steps: []string{
				"Stop the loss: `kafka-configs.sh --alter --topic TOPIC --add-config retention.ms=…`. " +
					"Check `retention.bytes` and the disks too.",
				"Note the offsets in the alert. Those records must come from their source, a mirror or an archive.",
				"Check `auto.offset.reset` before the group comes back. With `latest`, it also skips all that is still in the log.",
				"Find out why the group fell so far behind. The incident's first message names that cause.",
			},
		},
	},
	{
		name:        "ahead_of_log",
		check:       isAheadOfLog,
		evidence:    "The group has committed beyond a high-watermark that was polled after the commit.",
		overrules:   always,
		lastingHarm: true,
		finding: ofPlace(func(p *Place) string {
			return fmt.Sprintf("It has committed offset %d of %s, which ends at %d, so it will skip records or be reset.",
				p.Offset, p, p.LogEnd)
		}),
		advice: fixed("Find what put its offset beyond the log (a copy from another cluster, a topic made anew, an unclean election), " +
			"and set the right one with kafka-consumer-groups.sh --reset-offsets."),
		runbook: Runbook{
			Summary: "The group has committed an offset that the log has not reached. Its lag reads 0, but at its next fetch " +
				"it is reset by `auto.offset.reset`. If the log gets there first, the group skips everything before that offset.",
			Steps: []string{
				"Find out what wrote the offset: offsets that were copied from another cluster without being translated, " +
					"a topic that was deleted and created again, or an unclean election that truncated the log.",
				"Stop the group, and set its offsets by time: `kafka-consumer-groups.sh --reset-offsets --to-datetime … --execute`.",
			},
		},
	},
	{
		name:        "skipped",
		pace:        UnevenPace,
		check:       wasSkipped,
		evidence:    "In the last minute or so, its offsets were moved forward over unread records while it had no members.",
		overrules:   always,
		isEvent:     true,
		lastingHarm: true,
		advice: atPlace(func(p *Place) string {
			return fmt.Sprintf("If that was not planned, find who reset the offsets. To read those records, stop the group and set it back "+
				"with kafka-consumer-groups.sh --reset-offsets. It had got to offset %d of %s.", p.Offset, p)
		}),
		runbook: Runbook{
			Summary: "Someone moved the group's offsets forward, so it will never read the records in between.",
			Steps: []string{
				"If that was planned, nothing is to be done. The alert closes by itself in two minutes.",
				"If it was not, look for a `--reset-offsets`, or for a tool that sets offsets.",
				"The records stay in the log until retention deletes them. To read them, stop the group, " +
					"and set it back with `--reset-offsets --to-datetime …`. It then reads again what came after them, too.",
			},
		},
	},
	{
		name:         "rewound",
		needsMembers: true,
		check:        wasRewound,
		evidence:     "Its offsets were moved back over 30 s of traffic or more, and it has not yet got back to where it was.",
		overrules:    always,
		finding: ofPlace(func(p *Place) string {
			if p.RewoundFrom == 0 {
				return ""
			}
			return fmt.Sprintf("It has %s up to offset %d to read again.", p, p.RewoundFrom)
		}),
		advice: fixed("Its offsets were moved back. If that was not a planned replay, find who reset them, check auto.offset.reset, " +
			"and expect duplicates downstream."),
		runbook: Runbook{
			Summary: "The group's offsets were moved back, and it is reading records again.",
			Steps: []string{
				"If this is a planned replay, let it run. The alert says when it will have caught up.",
				"If it is not, look for a `--reset-offsets`, a `seek` in the code, a restored snapshot, " +
					"or \"Resetting offset\" in the consumer's log.",
				"Expect duplicates downstream. To avoid them, stop the group and set it forward to the offset in the alert.",
			},
		},
	},
	{
		name:            "open_transaction",
		side:            Producers,
		check:           waitsForTransaction,
		evidence:        "It has read up to a last stable offset that has not moved for 30 s.",
		producerAtFault: true,
		finding: ofPlace(func(p *Place) string {
			if p.TransactionalID != "" {
				return fmt.Sprintf("The producer with transactional id %s has left a transaction open at offset %d of %s.",
					p.TransactionalID, p.LastStable, p)
			}
			return fmt.Sprintf("A producer has left a transaction open at offset %d of %s.", p.LastStable, p)
		}),
		advice: fixed("Mend or stop the producer whose transaction stayed open; the consumer is not at fault. " +
			"kafka-transactions.sh describe-producers lists the open ones."),
		detail: func(f Facts) string {
			return fmt.Sprintf("An open transaction holds back %s.", human.Count(f.HeldBack, "record"))
		},
		runbook: Runbook{
			Summary: "A `read_committed` consumer cannot read past a transaction that is still open. The producer is at fault.",
			Steps: []string{
				"Find the producer: `kafka-transactions.sh describe-producers --topic TOPIC --partition N`.",
				"Fix or stop that producer. The broker aborts its transaction after `transaction.timeout.ms`.",
				"A transaction that outlives that timeout is hanging. Use `kafka-transactions.sh find-hanging`, and then `abort`.",
			},
		},
	},
	{
		name:      "rebalance_loop",
		pace:      UnevenPace,
		check:     keepsRebalancing,
		evidence:  "It has lost members three times since it fell behind, and goes on losing them.",
		overrules: unlessDraining,
		finding:   fixed("Members keep dropping out, so records may be processed twice."),
		advice: func(f Facts) string {
			return "Look in its members' logs for crashes or \"poll timeout has expired\". " + pollBudget(f)
		},
		detail: func(f Facts) string {
			if f.Rebalances < 2 {
				return ""
			}
			return fmt.Sprintf("It has rebalanced %s in %.0f minutes.", human.Count(f.Rebalances, "time"), RebalanceWindow.Minutes())
		},
		connect: afterConnectStatus("If tasks are dropped for \"poll timeout has expired\", " +
			"lower consumer.override.max.poll.records, or raise consumer.override.max.poll.interval.ms."),
		streams: fixed("Look in the application's log for StreamThreads that die and are replaced, or for TaskMigratedException, " +
			"which means that a thread took longer than max.poll.interval.ms. Each move restores state, which num.standby.replicas shortens."),
		runbook: Runbook{
			Summary: "Members keep dropping out. Each one loses its uncommitted work, so records may be processed twice.",
			Steps: []string{
				"\"poll timeout has expired\" or `CommitFailedException` in the log means that a batch takes longer than " +
					"`max.poll.interval.ms`. Keep `max.poll.records` × the time per record under 0.8 × that interval. " +
					"At 100 ms a record and an interval of 240,000 ms, that allows 1,920 records.",
				"If processes die, look for out-of-memory kills, failing liveness probes, " +
					"and a record that crashes each owner in turn.",
				"If sessions time out, look for GC pauses or packet loss that last longer than `session.timeout.ms`.",
			},
		},
	},
	{
		name:         "no_members",
		needsMembers: true,
		check:        hasNoMembers,
		evidence:     "It had members, and has none now.",
		finding:      fixed("It has no members, and needs to be brought back."),
		advice:       fixed("Find out why the last one left or did not start: a crash, a failed deploy, a scale to zero, a job that did not run."),
		connect: afterConnectStatus("A FAILED task has its trace there, and never restarts by itself. Once that fault is mended, " +
			"POST to the connector's restart?includeTasks=true&onlyFailed=true. Also check that it is not STOPPED, and that its workers are up."),
		streams: fixed("Look in the application's log for the exception that ended its StreamThreads. " +
			"By default one uncaught exception shuts the client down, though its process may live on."),
		runbook: Runbook{
			Summary: "The group had members, and has none now.",
			Steps: []string{
				"Find out why the last one left: a crash, a failed deploy, a scale to zero, expired credentials, " +
					"or a scheduled job that did not run.",
				"If the service is retired, delete its group, which resolves the alert: " +
					"`kafka-consumer-groups.sh --delete --group GROUP`.",
			},
		},
	},
	{
		name:      "unassigned",
		check:     hasUnassignedPartitions,
		evidence:  "Lagging partitions have no owner, though the group has members. Or they are new, and a group without members has never read them.",
		overrules: unlessDraining,
		finding:   ofPlace(func(p *Place) string { return fmt.Sprintf("No consumer has taken %s.", p) }),
		advice: atPlace(func(p *Place) string {
			return fmt.Sprintf("If %s has new partitions, make the consumers refresh their metadata. Otherwise find out why its listener left. "+
				"If the group is no longer meant to read it, remove its offsets with kafka-consumer-groups.sh --delete-offsets.", p.Topic)
		}),
		runbook: Runbook{
			Summary: "The group runs, but nothing in it reads some of its partitions.",
			Steps: []string{
				"If the partitions are new, check `metadata.max.age.ms`, or a stream job's partition discovery. A rebalance also finds them. " +
					"Check `auto.offset.reset` first: with `latest`, the group skips what they already hold.",
				"If a whole topic has no owner, one of the group's listeners has died while the process lives on. Its log says why.",
				"If the group is no longer meant to read the topic, run `kafka-consumer-groups.sh --delete-offsets --group GROUP --topic TOPIC`.",
			},
		},
	},
	{
		name:  "hot_partition",
		side:  Producers,
		check: ifLagging(hasHotPartition),
		evidence: "Producers have the larger share, and it lies on partitions with at least twice the traffic of the others. " +
			"Their owners' other partitions may lag too.",
		finding: ofPlace(hotPartitionFinding),
		advice: fixed("Find the key behind the busy partition's traffic, and spread or salt it. " +
			"More members will not help: a partition has only one."),
		runbook: Runbook{
			Summary: "One partition gets more records than its consumer can take. " +
				"More members will not help, because only one member reads a partition.",
			Steps: []string{
				"Find the key: `kafka-console-consumer.sh --topic TOPIC --partition N --property print.key=true --max-messages 1000`.",
				"If one producer or tenant has gone wrong, throttle it. " +
					"Otherwise salt the key or choose a finer one, which gives up the order of that key's records.",
				"Meanwhile, run one member for each partition, so that the hot partition holds up no others.",
			},
		},
	},
	{
		name:         "traffic_surge",
		needsMembers: true,
		side:         Producers,
		check:        ifLagging(hasTrafficSurge),
		evidence:     "Producers have the larger share. If traffic is up by less than a tenth, the group has not slowed at all.",
		finding:      surgeFinding,
		advice:       scaling,
		connect:      connectScaling,
		streams:      streamsScaling,
		runbook: Runbook{
			Summary: "Producers outrun the group. It may have slowed too, but by less than they added.",
			Steps: []string{
				"Check that the traffic is intended. A backfill, a retry storm and a loop between topics all look like this.",
				"Add members, up to the number in the alert, if the services that they call can take the load. " +
					"More members than partitions do nothing.",
				"Beyond that, speed up the processing or add partitions. " +
					"New partitions change where keys go, and take no share of the backlog.",
			},
		},
	},
	{
		name:  "intermittent",
		pace:  UnevenPace,
		side:  WholeGroup,
		check: ifLagging(stopsAndStarts),
		evidence: "The whole group stopped for 20 s or two commit intervals, committed as usual again, " +
			"and stopped once more without having caught up.",
		staircase: true,
		finding:   fixed("It stops and starts."),
		advice: fixed("Look in the processing logic for what pauses it (GC, locks, retries with backoff), " +
			"then for timeouts in the database or service downstream. Batch those calls, or make them asynchronous."),
		runbook: Runbook{
			Summary: "The group stops and starts. Between two stops, it wins back less than it lost.",
			Steps: []string{
				"Look in the processing logic for what pauses it: GC, locks, cache reloads, or retries with backoff.",
				"Compare the times of the stops with timeouts, failovers or rate limits in the database or service downstream.",
				"Batch those calls, or make them asynchronous, with a timeout on each.",
			},
		},
	},
	{
		name:     "stalled",
		pace:     UnevenPace,
		side:     WholeGroup,
		check:    ifLagging(isStalled),
		evidence: "None of its offsets move.",
		finding:  fixed("Its offsets do not move."),
		advice: fixed("Take a thread dump of a consumer and check what it waits on, " +
			"such as a database or a lock, before you restart it."),
		connect: afterConnectStatus("A PAUSED connector reads nothing. If its tasks are RUNNING, " +
			"look in the worker's log for retries or failed flushes, and check the system that it writes to."),
		streams: fixed("Look in the application's log for its state. While it restores its state stores, it commits nothing. " +
			"If it is RUNNING, take a thread dump, and see what its StreamThreads wait on."),
		runbook: Runbook{
			Summary: "Nothing is being committed. Either the members are still there, or the group never had any.",
			Steps: []string{
				"Take a thread dump, and see what the consumer waits on: a database, a lock, a full queue or a call with no timeout.",
				"For a stream job, check its checkpoints. It commits only when one completes, so it may still be processing.",
				"Look for failing commits in its log.",
			},
		},
	},
	{
		name:     "slow_member",
		pace:     UnevenPace,
		side:     PartOfGroup,
		check:    ifLagging(hasSlowMember),
		evidence: "One member, one host, or fewer than half of the members hold most of the consumers' share, and other members keep up.",
		finding:  slowMemberFinding,
		advice:   slowMemberAdvice,
		runbook: Runbook{
			Summary: "One member, one host or a few members have slowed or stopped, while the others keep up.",
			Steps: []string{
				"On that host, check CPU throttling, GC pauses, swapping and noisy neighbours.",
				"Take a thread dump. If the member is stuck on one record, go on with [stuck_partition](#stuck_partition).",
				"Then move the member. If the lag follows the partitions to their new owner, the data is at fault and not the host.",
			},
		},
	},
	{
		name:  "stuck_partition",
		side:  PartOfGroup,
		check: ifLagging(hasStuckPartition),
		evidence: "Every lagging partition stands still. Its owner goes on with others, has no other, " +
			"or has stopped at the same offset as another group.",
		advice:  atPlace(stuckPartitionAdvice),
		connect: connectStuckAdvice,
		streams: streamsStuckAdvice,
		runbook: Runbook{
			Summary: "A partition stands still while the others keep up. " +
				"If its owner has no other partition, the whole process may have hung.",
			Steps: []string{
				"Read the record: `kafka-console-consumer.sh --topic TOPIC --partition N --offset OFFSET --max-messages 1`. " +
					"The committed offset is where the consumer's batch began, so the bad record may come a little later. " +
					"The consumer's log should name it.",
				"If the record can never be processed, send it to a dead-letter topic instead of retrying it for ever.",
				"As a last resort, keep a copy, stop the group, " +
					"and skip the record with `--reset-offsets --topic TOPIC:N --to-offset …`.",
			},
		},
	},
	{
		name:         "slow_consumer",
		pace:         SlowedPace,
		needsMembers: true,
		side:         WholeGroup,
		check:        ifLagging(hasSlowedDown),
		evidence:     "Consumers have the larger share, and no narrower place holds it.",
		finding:      slowdownFinding,
		advice: fixed("Check the processing logic and the last deploy, then the database or service downstream. " +
			"Batch those calls, or make them asynchronous."),
		connect: afterConnectStatus("If no task has FAILED, check the system that it writes to, and then the connector's batch size and transforms."),
		streams: fixed("Check the last change to the topology and any calls that its processors make, " +
			"then its state stores: RocksDB's write stalls, cache and disk."),
		runbook: Runbook{
			Summary: "The whole group has slowed. Traffic may have risen too, but by less.",
			Steps: []string{
				"Check the processing logic: the last deploy, larger records, or a cold cache.",
				"Check the database or service downstream. If that is the limit, more members make it worse.",
				"Batch those calls, or make them asynchronous.",
			},
		},
	},
	{
		name:         "unknown",
		needsMembers: true,
		evidence:     "None of the causes above fits.",
		advice: fixed("The evidence fits no known cause. Work from the outside in: " +
			"group state, processing logic, client settings, downstream, host, then broker and network."),
		runbook: Runbook{
			Summary: "The evidence fits no cause. That is usual when the incident began before lagwatch's history, " +
				"so that nothing shows whether traffic rose or the group slowed. Follow the [triage order](#triage).",
		},
	},
}
