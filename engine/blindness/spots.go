package blindness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
	"lagwatch/offsets"
)

const (
	// BlindAlert fires once some groups could not be judged for this long.
	blindAfter = 30 * time.Second
	// It also fires for a start that takes longer than this, even if that is making progress.
	longestStart = 10 * time.Minute
	// A description gives at most this many reasons why shards cannot be read.
	maxReasons = 3
)

// The next steps of BlindAlert.
const (
	checkKafka = "Run \"lagwatch doctor\", which names the cure. Until then, these groups' alerts neither fire nor resolve."
	checkStart = "Check lagwatch's CPU, and the size of __consumer_offsets: " +
		"if the brokers' log cleaner has died, it grows without end."
)

// A blindSpot is one reason why some groups cannot be judged.
type blindSpot struct {
	since                 series.Timestamp // Never if there is no such reason
	description, nextStep string           // empty while there is nothing to say yet
}

var noBlindSpot = blindSpot{since: series.Never}

// unreadableShards gives each reason once, and first that of the shard which has been interrupted for longest.
func (w *Watch) unreadableShards() blindSpot {
	var interrupted []*model.Shard
	for _, s := range w.cluster.Shards {
		if s.Interrupted {
			interrupted = append(interrupted, s)
		}
	}
	if len(interrupted) == 0 {
		return noBlindSpot
	}
	slices.SortFunc(interrupted, func(a, b *model.Shard) int {
		return cmp.Or(cmp.Compare(a.InterruptedAt, b.InterruptedAt), cmp.Compare(a.ID, b.ID))
	})
	var reasons []string
	for _, s := range interrupted {
		reason := strings.ReplaceAll(cmp.Or(s.Reason, "its log was truncated, and is being read again"), "\n", ". ")
		if len(reasons) < maxReasons && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	description := fmt.Sprintf("lagwatch cannot read the commits in %d of %s: %s.",
		len(interrupted), human.Count(float64(len(w.cluster.Shards)), "shard"), strings.Join(reasons, ". Also, "))
	return blindSpot{since: interrupted[0].InterruptedAt, description: description, nextStep: checkKafka}
}

// unfinishedStart finds a start that has stopped making progress, or takes too long. It counts only the shards
// that a source has reported as loading, because a recording may well begin with a long history.
func (w *Watch) unfinishedStart() blindSpot {
	beganAt := series.Never
	var progressAt series.Timestamp
	loading := 0
	for _, s := range w.cluster.Shards {
		if s.State == offsets.Loading && s.LoadingSince != 0 && !s.Interrupted {
			beganAt = min(beganAt, s.LoadingSince)
			progressAt = max(progressAt, s.ProgressAt)
			loading++
		}
	}
	if loading == 0 {
		return noBlindSpot
	}
	description := fmt.Sprintf("lagwatch's start has not finished: %d of %s are still loading, at %.0f%% in all.",
		loading, human.Count(float64(len(w.cluster.Shards)), "shard"), 100*w.cluster.LoadedShare())
	return blindSpot{since: min(progressAt, beganAt.Add(longestStart-blindAfter)), description: description, nextStep: checkStart}
}

// staleWatermarks finds the partition that has gone longest without a watermark. It leaves out a topic that has
// never had one while other topics have, which is one of the hiddenTopics.
func (w *Watch) staleWatermarks() blindSpot {
	since := series.Never
	var stale []stalePartition
	for _, t := range w.cluster.Topics {
		if t.PolledAt == 0 && w.cluster.AnyPolled {
			continue
		}
		for partition, l := range t.Logs {
			neededSince := neededSince(t, partition, l)
			if neededSince == series.Never {
				continue
			}
			silentSince := max(neededSince, l.AddedAt)
			since = min(since, silentSince.Add(w.extraWait()))
			if w.cluster.Now.Sub(silentSince) > w.cluster.StaleAfter {
				stale = append(stale, stalePartition{topic: t.Name, id: partition, leader: l.Leader})
			}
		}
	}
	return blindSpot{since: since, description: describeStale(stale), nextStep: checkKafka}
}

type stalePartition struct {
	topic      string
	id, leader int32
}

func describeStale(stale []stalePartition) string {
	const named = 5
	if len(stale) == 0 {
		return ""
	}
	slices.SortFunc(stale, func(a, b stalePartition) int { return cmp.Or(cmp.Compare(a.topic, b.topic), cmp.Compare(a.id, b.id)) })
	names := make([]string, len(stale))
	leaders := map[int32]bool{}
	for i, p := range stale {
		if i < named {
			names[i] = fmt.Sprint(p.topic, ":", p.id)
		}
		leaders[p.leader] = true
	}

	text := "Watermarks have stopped coming for " + human.Count(float64(len(stale)), "partition")
	if !leaders[diagnose.NoLeader] {
		var brokers []string
		for _, id := range slices.Sorted(maps.Keys(leaders)) {
			brokers = append(brokers, fmt.Sprint("broker ", id))
		}
		text += ", last led by " + human.List(brokers, named)
	}
	return text + ": " + human.List(names, named) + "."
}

// extraWait is for a longer poll than the default. An alert then waits longer by as much as it takes watermarks to go stale.
func (w *Watch) extraWait() time.Duration {
	return max(0, w.cluster.StaleAfter-model.StalePolls*offsets.DefaultPoll)
}

// neededSince gives since when a group that is judged has waited for a partition's next watermark, or Never if none does.
// Kafka deletes the commits on a topic that is deleted, though its members may keep their assignments for minutes.
func neededSince(t *model.Topic, partition int32, l *model.PartitionLog) series.Timestamp {
	var polledAt series.Timestamp
	if l.Known() {
		polledAt = l.PolledAt()
	}
	since := series.Never
	for _, s := range t.Readers {
		g := s.Group
		i, found := s.SearchPartition(partition)
		if !found || g.ShardState() != offsets.Live || g.Dormant || s.Abandoned {
			continue
		}
		if p := s.Positions[i]; p.Committed || (p.IsOwned() && !p.WasCommitted && l.Known()) {
			since = min(since, max(polledAt, g.Shard.LiveAt, g.SeenAt))
		}
		if since == polledAt {
			break // no other reader can have waited longer
		}
	}
	return since
}
