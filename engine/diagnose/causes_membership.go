package diagnose

import (
	"fmt"
	"time"

	"lagwatch/engine/series"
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
	},
}

// keepsRebalancing counts only the members that were lost since the onset. So a deploy before the incident is not
// blamed, and nor are members that were added to end it. The loop is over once two of its turns have not come.
func keepsRebalancing(ev *evidence) (bool, partitions) {
	last, second, third := ev.MemberLosses[0], ev.MemberLosses[1], ev.MemberLosses[2]
	turn := max(last.Sub(second), second.Sub(third))
	goesOn := ev.Now.Sub(last) <= max(90*time.Second, 2*turn)
	return third >= ev.onset && goesOn && len(stuckAcrossOwners(ev)) == 0, nil
}

// stuckAcrossOwners finds the few partitions that have stood still through two losses of members, while all the others
// have moved. Their records are what makes the members leave.
func stuckAcrossOwners(ev *evidence) partitions {
	since := ev.MemberLosses[1]
	stuck := ev.lagging.where(func(p *Partition) bool { return p.AdvancedAt < since })
	moved := ev.all.where(func(p *Partition) bool { return p.AdvancedAt >= since })
	if since < ev.onset || 2*len(stuck) > len(moved) {
		return nil
	}
	return stuck
}

func hasNoMembers(ev *evidence) (bool, partitions) {
	return ev.HadMembers && ev.Members == 0 && ev.Lag > 0, nil
}

func hasUnassignedPartitions(ev *evidence) (bool, partitions) {
	return fitsAt(ev.lagging.where(func(p *Partition) bool { return p.Unassigned }))
}

// pollBudget says how many records a poll may return without the member being dropped from its group.
func pollBudget(f Facts) string {
	const rule = "Keep max.poll.records × the time per record under 0.8 × max.poll.interval.ms"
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
