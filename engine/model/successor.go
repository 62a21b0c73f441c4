package model

import (
	"regexp"
	"slices"
	"strings"
)

// A release may give an application another group id. The old group then has a successor, and its topics are abandoned.

// findSuccessor looks for the same application under another group id, which has gone on where this group stopped.
func (s *Subscription) findSuccessor() {
	g := s.Group
	for _, other := range s.Topic.Readers {
		next := other.Group
		if next != g && other.tookOverFrom(s) && other.hasReached(s) && (s.Successor.Get() == "" || next.Name < s.Successor.Get()) {
			*s.Successor.Open() = next.Name
			g.Unsaved = true
		}
	}
}

func (s *Subscription) tookOverFrom(old *Subscription) bool {
	g, startedAt, leftAt := s.Group, s.Habit.ArrivedAt(), old.Group.emptiedAt
	if wasWatched := leftAt > old.Group.Shard.LiveAt; !wasWatched {
		// Compaction may have left only its last rebalance, so the ids must say it. No group that was found late is excused.
		return g.isRunningReleaseOf(old.Group) && !old.IsLate && leftAt.Sub(startedAt) < releaseTime
	}
	// One that began nearer to the old group's start than to its end has only run beside it.
	isNew := startedAt > g.Shard.LiveAt || g.BornAt != 0
	return isNew && startedAt.Sub(leftAt).Abs() < min(releaseTime, startedAt.Sub(old.Habit.ArrivedAt())) && g.runsSameClientAs(old.Group)
}

// hasNewerRelease is for a group of which only the offsets are known.
func (g *Group) hasNewerRelease() bool {
	return !slices.ContainsFunc(g.Topics, func(s *Subscription) bool {
		return !slices.ContainsFunc(s.Topic.Readers, func(other *Subscription) bool {
			return other.Group.isRunningReleaseOf(g) && other.hasReached(s)
		})
	})
}

var (
	// These parts of a group's id tell two releases of one application apart.
	releaseMark = regexp.MustCompile(`(?i)[-_.](blue|green|old|new)\b|[-_.]?v[0-9]+`)
	// These may too, but they may also tell apart two copies that run side by side.
	anyMark = regexp.MustCompile(releaseMark.String() + `|[-_.](canary|[ab]|[0-9]+)\b`)
)

// findReleaseMark is called once for each group, since an empty one is compared with every reader of its topics at each poll.
func (g *Group) findReleaseMark() {
	if releaseMark.MatchString(g.Name) {
		*g.unmarked.Open() = releaseMark.ReplaceAllString(g.Name, "")
	}
}

// application gives the group's id without the mark of a release.
func (g *Group) application() string {
	if g.unmarked.IsOpen() {
		return g.unmarked.Get()
	}
	return g.Name
}

func (g *Group) isRunningReleaseOf(old *Group) bool {
	return len(g.Members) > 0 && g.application() == old.application()
}

// defaultClientIDs are those of the common libraries, without the group's id and the numbers at the end.
var defaultClientIDs = []string{"", "consumer", "console-consumer", "rdkafka", "sarama", "kgo", "kafkajs", "kafka-python", "aiokafka"}

// runsSameClientAs needs a member with the client id of the last one that the old group had. The groups' ids
// must differ only in a mark of the release, unless the host does and the client id is one that somebody chose.
func (g *Group) runsSameClientAs(old *Group) bool {
	// The default client ids of Java and of Kafka Streams hold the group's id, and end in numbers of their own.
	kind := func(m *Member, of *Group) string {
		return strings.TrimRight(strings.ReplaceAll(m.ClientID, of.Name, ""), "0123456789-.")
	}
	hasSameName := anyMark.ReplaceAllString(g.Name, "") == anyMark.ReplaceAllString(old.Name, "")
	return slices.ContainsFunc(g.Members, func(m *Member) bool {
		client := kind(m, g)
		isSameProgram := m.Host == old.lastMember.Host && !slices.Contains(defaultClientIDs, client)
		return client == kind(old.lastMember, old) && (isSameProgram || hasSameName)
	})
}

// hasReached reports whether a group has committed at least as far as another on every partition.
// An offset that is only assumed proves nothing, and would make the result depend on which group is judged first.
func (s *Subscription) hasReached(old *Subscription) bool {
	for _, p := range old.Positions {
		i, found := s.SearchPartition(p.Partition)
		if !found || !s.Positions[i].Committed || s.Positions[i].Offset < p.Offset {
			return false
		}
	}
	return s.CommittedAt != 0
}
