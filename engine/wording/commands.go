package wording

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/framework"
	"lagwatch/engine/model"
	"lagwatch/internal/text/shell"
)

// longestCommand is what every receiver shows whole. A command that was cut could name another group, so a longer one is left out.
const longestCommand = 1000 // bytes

// annotateCommands gives the commands that help with a group's cause. None of them changes anything: skip prints the one that does.
// clusterFlags say where the cluster is.
func (r *Report) annotateCommands(c *model.Cluster, g *model.Group, clusterFlags []string) {
	offer := func(name, verb string, flags ...string) {
		if command := shell.OnGroup(verb, g.Name, slices.Concat(flags, clusterFlags)...); len(command) <= longestCommand {
			r.annotate(name, command)
		}
	}
	at := func(topic string, partition int32) string { return fmt.Sprintf("%s:%d", topic, partition) }

	switch help := g.Diagnosis.Cause.Help(); {
	case help == diagnose.NoHelp:
	case help == diagnose.PeekAtFailures:
		if t := failureTopic(c, g); t != nil {
			busiest := slices.MaxFunc(slices.Sorted(maps.Keys(t.Logs)), func(a, b int32) int {
				return cmp.Compare(t.Logs[a].ProduceRate, t.Logs[b].ProduceRate)
			})
			offer("peek_command", "peek", "--partition", at(t.Name, busiest), "--newest")
		}
	case len(g.Places.Get()) != 1: // only the records show which partition is at fault, and peek prints the command to skip on each
		offer("peek_command", "peek")
	default:
		place := g.Places.Get()[0]
		partition := at(place.Topic(), place.Position.Partition)
		offer("peek_command", "peek", "--partition", partition)
		if help == diagnose.PeekAndSkip && place.Position.Committed && g.Framework().Kind != framework.SelfAssigned {
			offer("skip_command", "skip", "--partition", partition, "--from", strconv.FormatInt(place.Offset, 10))
		}
	}
}

// failureTopic gives nil unless the group is known to fail into a topic that has partitions.
func failureTopic(c *model.Cluster, g *model.Group) *model.Topic {
	if g.Failure == nil {
		return nil
	}
	if t := c.Topics[g.Failure.Topic]; t != nil && len(t.Logs) > 0 {
		return t
	}
	return nil
}
