package diagnose

import (
	"fmt"
	"time"

	"lagwatch/engine/framework"
	"lagwatch/internal/text/human"
)

// logCauses lie in where the group stands in the log.
var logCauses = []row{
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
		advice: func(f Facts) string {
			return "Find what put its offset beyond the log (a copy from another cluster, a topic made anew, an unclean election), " +
				"and set the right one with " + offsetsTool(f) + " --reset-offsets."
		},
		instead: byFramework{
			framework.SelfAssigned: fixed("Find what put its offset beyond the log: a checkpoint from another cluster, a topic made anew, " +
				"or an unclean election. " + ifFlink + flinkIgnoresReset + " Start such a job without its source's state."),
		},
	},
	{
		name:        "skipped",
		pace:        UnevenPace,
		check:       wasSkipped,
		evidence:    "In the last minute or so, its offsets were moved forward over unread records: while it had no members, or far faster than it can read.",
		overrules:   always,
		isEvent:     true,
		lastingHarm: true,
		advice: func(f Facts) string {
			return "If that was not planned, find who reset the offsets. To read those records, stop the group and set it back " +
				"with " + offsetsTool(f) + " --reset-offsets." + hadGotTo(f)
		},
		instead: byFramework{
			framework.SelfAssigned: func(f Facts) string {
				return "If that was not planned, find who moved it. " + ifFlink + flinkIgnoresReset +
					" To read those records, start such a job from an earlier savepoint." + hadGotTo(f)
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
		advice: fixed("Its offsets were moved back. If that was not a planned replay, find who reset them, " +
			"look in its log for a reset of its own, and expect duplicates downstream."),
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
	},
}

var hadGotTo = ofPlace(func(p *Place) string { return fmt.Sprintf(" It had got to offset %d of %s.", p.Offset, p) })

func hasLostRecords(ev *evidence) (bool, partitions) {
	return fitsAt(ev.all.where(func(p *Partition) bool { return p.Lost > 0 }))
}

func isAheadOfLog(ev *evidence) (bool, partitions) {
	return fitsAt(ev.all.where(func(p *Partition) bool { return p.AheadBy > 0 }))
}

func wasSkipped(ev *evidence) (bool, partitions) {
	return fitsAt(ev.all.where(func(p *Partition) bool { return p.Skipped > 0 }))
}

func wasRewound(ev *evidence) (bool, partitions) {
	return fitsAt(ev.lagging.where(func(p *Partition) bool { return p.Rereading }))
}

func waitsForTransaction(ev *evidence) (bool, partitions) {
	return fitsAt(ev.lagging.where(func(p *Partition) bool { return p.BlockedFor >= 30*time.Second }))
}
