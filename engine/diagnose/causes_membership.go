package diagnose

import (
	"fmt"
	"time"

	"lagwatch/engine/framework"
	"lagwatch/internal/text/human"
)

// membershipCauses lie in who reads for the group.
var membershipCauses = []row{
	{
		name:      "rebalance_loop",
		pace:      UnevenPace,
		check:     keepsRebalancing,
		evidence:  "It has lost members three times since it fell behind, and goes on losing them.",
		overrules: unlessDraining,
		finding:   fixed("Members keep dropping out, so records may be processed twice."),
		advice: fixed("Look in its members' logs for why they leave. Crashes at one record mean that it cannot be processed. " +
			"Timeouts mean that a batch takes longer than its client allows, so make batches smaller or allow them more time."),
		instead: loopAdvice,
		help:    Peek,
		detail: func(f Facts) string {
			if f.Rebalances < 2 {
				return ""
			}
			return fmt.Sprintf("It has rebalanced %s in %.0f minutes.", human.Count(f.Rebalances, "time"), RebalanceWindow.Minutes())
		},
	},
	{
		name:         "no_members",
		needsMembers: true,
		check:        hasNoMembers,
		evidence:     "It had members, and has none now.",
		finding:      fixed("It has no members, and needs to be brought back."),
		advice:       fixed("Find out why the last one left or did not start: a crash, a failed deploy, a scale to zero, a job that did not run."),
		help:         Peek,
		instead: byFramework{
			framework.Connect: afterConnectStatus("A FAILED task has its trace there, and never restarts by itself. If a record is at fault, skip it. " +
				"Once another fault is mended, POST to the connector's restart?includeTasks=true&onlyFailed=true. " +
				"Also check that it is not STOPPED, and that its workers are up."),
			framework.Streams: fixed("Look in the application's log for the exception that ended its StreamThreads. " +
				"By default one uncaught exception shuts the client down, though its process may live on."),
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
		instead: byFramework{
			framework.SelfAssigned: fixed(ifFlink + "Such a job reads a topic's new partitions only if its partition discovery is on, or once it is restarted."),
		},
	},
}

// keepsRebalancing counts only the members that were lost since the onset. So a deploy before the incident is not
// blamed, and nor are members that were added to end it.
func keepsRebalancing(ev *evidence) (bool, partitions) {
	return ev.MemberLosses[2] >= ev.onset && goesOnLosingMembers(ev) && len(stuckAcrossOwners(ev)) == 0, nil
}

// goesOnLosingMembers is false once two turns of the loop have not come.
func goesOnLosingMembers(ev *evidence) bool {
	last, second, third := ev.MemberLosses[0], ev.MemberLosses[1], ev.MemberLosses[2]
	turn := last.Sub(second)
	if third >= ev.onset {
		turn = max(turn, second.Sub(third))
	}
	return ev.Now.Sub(last) <= max(90*time.Second, 2*turn)
}

// stuckAcrossOwners finds the few partitions that have stood still through two losses of members, while all the others
// have moved. Their records are what makes the members leave. They may be as many as the others only if those catch up each time.
func stuckAcrossOwners(ev *evidence) partitions {
	since := ev.MemberLosses[1]
	if since < ev.onset {
		return nil
	}
	stuck := ev.lagging.where(func(p *Partition) bool { return p.AdvancedAt < since })
	moved := ev.all.where(func(p *Partition) bool { return p.AdvancedAt >= since })
	caughtUp := moved.where(func(p *Partition) bool { return !p.Backlog.Exists() })
	if len(stuck) > max(len(moved)/2, len(caughtUp)) {
		return nil
	}
	return stuck
}

// hasNoMembers does not fit a process that is only waiting to be started again, and to crash at the same record.
func hasNoMembers(ev *evidence) (bool, partitions) {
	if !ev.HadMembers || ev.Members > 0 {
		return false, nil
	}
	isBetweenCrashes := goesOnLosingMembers(ev) && len(stuckAcrossOwners(ev)) > 0
	return ev.Lag > 0 && !isBetweenCrashes, nil
}

func hasUnassignedPartitions(ev *evidence) (bool, partitions) {
	return fitsAt(ev.lagging.where(func(p *Partition) bool { return p.Unassigned }))
}
