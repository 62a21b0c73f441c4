package linking

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"lagwatch/internal/text/human"
)

// A halt is several groups that stand still at about one record. At least one of them keeps up on other partitions.
// Without that, they may all wait for one database, and stand at the same offsets only because it failed at one time.
type halt struct {
	Record              // where a group stands that keeps up elsewhere
	troubles []*Trouble // by onset
	exactly  []*Trouble // those that stand at the very offset, and keep up elsewhere
}

type stander struct {
	*Trouble
	Stand
}

// findHalts gives them in order of topic and partition.
func findHalts(troubles []*Trouble) (halts []halt) {
	if !slices.ContainsFunc(troubles, func(t *Trouble) bool { return t.KeepsUp && len(t.Stands) > 0 }) {
		return nil
	}
	byPartition := map[Record][]stander{}
	for _, t := range troubles {
		for _, stand := range t.Stands {
			partition := Record{Topic: stand.Topic, Partition: stand.Partition}
			byPartition[partition] = append(byPartition[partition], stander{t, stand})
		}
	}
	for _, standers := range byPartition {
		if len(standers) < 2 {
			continue
		}
		if h := largestHalt(standers); len(h.troubles) > 1 {
			halts = append(halts, h)
		}
	}
	slices.SortFunc(halts, func(a, b halt) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	return halts
}

func largestHalt(standers []stander) (largest halt) {
	const mostTried = 8 // which keeps the cost down on a topic with thousands of readers
	tried := 0
	for _, first := range standers {
		if !first.KeepsUp || !first.Owned || tried == mostTried {
			continue
		}
		tried++
		h := halt{Record: first.Record}
		for _, other := range standers {
			if other.stoppedWith(first) {
				h.troubles = append(h.troubles, other.Trouble)
			}
			if other.Offset == first.Offset && other.KeepsUp {
				h.exactly = append(h.exactly, other.Trouble)
			}
		}
		if len(h.troubles) > len(largest.troubles) {
			largest = h
		}
	}
	return largest
}

// stoppedWith allows for consumers that commit on a timer. Each of those stands a little before the record.
func (s stander) stoppedWith(other stander) bool {
	apart := s.ArrivedAt.Sub(other.ArrivedAt).Abs()
	isTimed := s.ArrivedAt != 0 && other.ArrivedAt != 0 && s.Owned
	return s.Offset == other.Offset || (isTimed && apart <= min(max(s.Slack, other.Slack), 2*time.Minute))
}

// badRecords finds the topics whose readers all stopped at one record. If some reader got past it, those that stopped
// there are only related, since the fault may be in a library that they share.
func (s *Survey) badRecords() (found []*candidate) {
	passed, counts := map[Record]int{}, map[Record]int{}
	for _, c := range s.censuses {
		for _, r := range c.Records {
			passed[r.Record] += r.Passed
			counts[r.Record]++
		}
	}
	for i, h := range s.halts {
		c := &candidate{Link: new(Link), troubles: h.troubles, undecided: counts[h.Record] < len(s.censuses)}
		switch {
		case passed[h.Record] == 0:
			c.Origin = "topic " + h.Topic
			c.Evidence = fmt.Sprintf("%s stopped together %s, and no reader got past them there.", c.count(), s.placeOfHalt(i))
			c.Advice = fmt.Sprintf("Ask who writes %s what changed, since its readers all stop at the same place.", h.Topic)
		case len(h.exactly) > 1:
			c.troubles = h.exactly
			c.Evidence = fmt.Sprintf("%s stopped at offset %d of %s partition %d, while %s got past it.",
				c.count(), h.Offset, h.Topic, h.Partition, human.Count(float64(passed[h.Record]), "other reader"))
			c.Advice = "Look first for what the groups that stopped have in common, such as a deserializer or a schema."
		default:
			continue
		}
		found = append(found, c)
	}
	return found
}

// placeOfHalt names no one partition if the same groups stand on several, as they do when a record blocks a whole member.
func (s *Survey) placeOfHalt(i int) string {
	h := s.halts[i]
	var partitions []string
	first, _ := slices.BinarySearchFunc(s.halts, h.Topic, func(other halt, topic string) int { return cmp.Compare(other.Topic, topic) })
	for _, other := range s.halts[first:] {
		if other.Topic != h.Topic {
			break
		}
		if slices.Equal(other.troubles, h.troubles) {
			partitions = append(partitions, fmt.Sprint(other.Partition))
		}
	}
	if len(partitions) > 1 {
		return fmt.Sprintf("on %s partitions %s", h.Topic, human.List(partitions, 8))
	}
	return fmt.Sprintf("at about offset %d of %s partition %d", h.Offset, h.Topic, h.Partition)
}
