package engine

// manyGroups is how many must lag on one broker's partitions alone before it is named.
const manyGroups = 3

// suspects counts, for each broker, the unwell groups whose lagging partitions it leads.
type suspects struct {
	groups  map[int32]int // has every broker that has given a watermark
	changes map[int32]int // of this step, kept apart so that the order of groups does not matter
}

func (e *Engine) suspect(g *group, leader int32) {
	if leader != g.leader {
		e.suspects.changes[g.leader]--
		e.suspects.changes[leader]++
		g.leader = leader
	}
}

func (s *suspects) endStep() {
	for broker, change := range s.changes {
		if broker != noLeader {
			s.groups[broker] += change
		}
	}
	clear(s.changes)
}

// blames gives how many groups lag on a broker, if they are many and far more than on the rest.
func (s *suspects) blames(broker int32) (groups int, blamed bool) {
	groups, all := s.groups[broker], 0
	for _, n := range s.groups {
		all += n
	}
	return groups, len(s.groups) > 1 && groups >= manyGroups && 4*groups >= 3*all
}
