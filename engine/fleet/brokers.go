package fleet

import (
	"lagwatch/engine/diagnose"
	"lagwatch/engine/model"
)

// laggers counts, for each broker, the unhealthy groups that lag only on partitions which that broker leads.
// When most such groups point at one broker, their alerts name it.
type laggers struct {
	groups  map[int32]int
	changes map[int32]int // of the current step; they are kept apart so that the order of groups does not matter
}

// countLagOn counts a group for another broker from the next step on. That is NoLeader if no single broker fits.
func (f *Fleet) countLagOn(leader int32, g *model.Group) {
	if leader == g.Link.Leader {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.laggers.changes[g.Link.Leader]--
	f.laggers.changes[leader]++
	g.Link.Leader = leader
}

func (l *laggers) endStep() {
	for broker, change := range l.changes {
		if broker != diagnose.NoLeader {
			l.groups[broker] += change
		}
	}
	clear(l.changes)
}

// Suspect gives the broker that a group lags on, if at least three groups do, and they are three quarters of all
// those that lag on a single broker. Otherwise it gives NoLeader. The only broker of a cluster is never a suspect.
func (f *Fleet) Suspect(g *model.Group) (broker int32, groups int) {
	const fewestGroups = 3
	all := 0
	for _, n := range f.laggers.groups {
		all += n
	}
	here := f.laggers.groups[g.Link.Leader]
	if len(f.cluster.Brokers) > 1 && here >= fewestGroups && 4*here >= 3*all {
		return g.Link.Leader, here
	}
	return diagnose.NoLeader, 0
}
