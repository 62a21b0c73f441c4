package engine

// lagByBroker counts, for each broker, the unhealthy groups that lag only on partitions which that broker leads.
// When most such groups point at one broker, their alerts name it.
type lagByBroker struct {
	groups  map[int32]int // it has an entry for every broker that has given a watermark
	changes map[int32]int // of the current step; they are kept apart so that the order of groups does not matter
}

func newLagByBroker() lagByBroker {
	return lagByBroker{groups: map[int32]int{}, changes: map[int32]int{}}
}

func (b *lagByBroker) noteBroker(broker int32) {
	if _, known := b.groups[broker]; !known {
		b.groups[broker] = 0
	}
}

// countLagOn counts a group for another broker from the next step on. That is noLeader if no single broker fits.
func (e *Engine) countLagOn(leader int32, g *group) {
	if leader == g.leader {
		return
	}
	e.tallies.Lock()
	defer e.tallies.Unlock()
	e.lagByBroker.changes[g.leader]--
	e.lagByBroker.changes[leader]++
	g.leader = leader
}

func (b *lagByBroker) endStep() {
	for broker, change := range b.changes {
		if broker != noLeader {
			b.groups[broker] += change
		}
	}
	clear(b.changes)
}

// suspect gives the broker that a group lags on, if at least three groups do, and they are three quarters of all
// those that lag on a single broker. Otherwise it gives noLeader. The only broker of a cluster is never a suspect.
func (b *lagByBroker) suspect(g *group) int32 {
	const fewestGroups = 3
	all := 0
	for _, n := range b.groups {
		all += n
	}
	here := b.groups[g.leader]
	if len(b.groups) > 1 && here >= fewestGroups && 4*here >= 3*all {
		return g.leader
	}
	return noLeader
}
