package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// BlindAlert is the name of the alerts which say that lagwatch cannot read some of a cluster. They have no group.
// One is critical, and unwatched.go has the warnings.
const BlindAlert = "LagwatchBlind"

const (
	// BlindAlert fires once some groups could not be judged for this long.
	blindAfter = 30 * time.Second
	// It also fires for a start that takes longer than this, even if that is making progress.
	longestStart = 10 * time.Minute
)

// The next steps of BlindAlert.
const (
	checkKafka = "Run \"lagwatch doctor\", which names the cure. Until then, these groups' alerts neither fire nor resolve."
	checkStart = "Check lagwatch's CPU, and the size of __consumer_offsets: " +
		"if the brokers' log cleaner has died, it grows without end."
)

// blindness is the state of BlindAlert.
type blindness struct {
	firing     *Alert
	due        series.Timestamp // when to check again; Never if nothing could change without an event
	checkedAt  series.Timestamp
	clearSince series.Timestamp // while it fires, since when everything could be read; 0 while something cannot
}

// A blindSpot is one reason why some groups cannot be judged.
type blindSpot struct {
	since                 series.Timestamp // Never if there is no such reason
	description, nextStep string
}

var noBlindSpot = blindSpot{since: series.Never}

// checkBlindnessSoon is called when something begins that could turn into a blind spot.
func (e *Engine) checkBlindnessSoon() {
	e.blindness.due = min(e.blindness.due, e.now.NextSecond())
}

// checkBlindness fires and resolves BlindAlert. The check goes through every partition, so it runs once a second
// while the alert fires, and otherwise only at the times when the alert could fire. A blind spot that begins
// just after one check is due at the next, so nothing needs to foresee it.
func (e *Engine) checkBlindness() {
	b := &e.blindness
	isDue := e.now >= b.due || (b.firing != nil && !e.now.SameSecond(b.checkedAt))
	if !isDue {
		return
	}
	b.checkedAt = e.now
	b.due = e.checkUnwatched()

	spots := []blindSpot{e.unreadableShards(), e.unfinishedStart(), e.staleWatermarks()}
	oldest := slices.MinFunc(spots, func(a, b blindSpot) int { return cmp.Compare(a.since, b.since) })
	var blindFor time.Duration
	if oldest.since != series.Never {
		blindFor = e.now.Sub(oldest.since)
		if blindFor > blindAfter {
			e.fireBlindAlert(oldest)
			return
		}
		b.due = min(b.due, oldest.since.Add(blindAfter).NextSecond())
	}
	if len(e.groups)+len(e.unwatched) > 0 {
		b.due = min(b.due, e.now.Add(blindAfter).CeilSecond())
	}
	if b.firing != nil {
		e.clearBlindAlert(blindFor <= e.staleAfter && e.allShardsLive())
	}
}

// newBlindAlert adds lagwatch's own labels to those that it is given.
func (e *Engine) newBlindAlert(severity rules.Severity, summary string, spot blindSpot, labels map[string]string) Alert {
	maps.Copy(labels, map[string]string{"alertname": BlindAlert, "severity": severity.String(), "cluster": e.cluster})
	a := Alert{
		Fingerprint: Fingerprint(labels),
		State:       StateFiring,
		Severity:    severity,
		Labels:      labels,
		ActiveAt:    spot.since.Time(),
		FiredAt:     e.now.Time(),
		Annotations: map[string]string{"summary": summary, "description": spot.description, "next_step": spot.nextStep},
	}
	if e.runbook != "" {
		a.Annotations["runbook_url"] = e.runbook + "#lagwatchblind"
	}
	return a
}

// fireBlindAlert fires the alert, or brings its description up to date if it fires already.
func (e *Engine) fireBlindAlert(spot blindSpot) {
	a := new(e.newBlindAlert(rules.Critical, "lagwatch cannot see all of "+e.cluster, spot, map[string]string{}))
	b := &e.blindness
	if b.firing == nil {
		e.emit(Fired, *a)
	} else {
		a.ActiveAt = b.firing.ActiveAt
		a.FiredAt = b.firing.FiredAt
	}
	b.firing = a
	b.clearSince = 0
}

// clearBlindAlert resolves the alert once everything has been readable for the grace period.
func (e *Engine) clearBlindAlert(allReadable bool) {
	b := &e.blindness
	if !allReadable {
		b.clearSince = 0
		return
	}
	if b.clearSince == 0 {
		b.clearSince = e.now
	}
	if e.now.Sub(b.clearSince) < gracePeriod {
		b.due = e.now.NextSecond()
		return
	}
	e.emit(Resolved, b.firing.resolved(e.now, recovered, "lagwatch can see "+e.cluster+" again."))
	b.firing = nil
	b.clearSince = 0
}

// unreadableShards gives the reason of the shard that has been interrupted for longest.
func (e *Engine) unreadableShards() blindSpot {
	var interrupted []*shard
	for _, s := range e.shards {
		if s.interrupted {
			interrupted = append(interrupted, s)
		}
	}
	if len(interrupted) == 0 {
		return noBlindSpot
	}
	first := slices.MinFunc(interrupted, func(a, b *shard) int {
		return cmp.Or(cmp.Compare(a.interruptedAt, b.interruptedAt), cmp.Compare(a.id, b.id))
	})
	reason := cmp.Or(first.reason, "its log was truncated, and is being read again")
	description := fmt.Sprintf("lagwatch cannot read the commits in %d of %s: %s.",
		len(interrupted), human.Count(float64(len(e.shards)), "shard"), strings.ReplaceAll(reason, "\n", ". "))
	return blindSpot{since: first.interruptedAt, description: description, nextStep: checkKafka}
}

// unfinishedStart finds a start that has stopped making progress, or takes too long. It counts only the shards
// that a source has reported as loading, because a recording may well begin with a long history.
func (e *Engine) unfinishedStart() blindSpot {
	beganAt := series.Never
	var progressAt series.Timestamp
	loading := 0
	for _, s := range e.shards {
		if s.state == offsets.Loading && s.loadingSince != 0 && !s.interrupted {
			beganAt = min(beganAt, s.loadingSince)
			progressAt = max(progressAt, s.progressAt)
			loading++
		}
	}
	if loading == 0 {
		return noBlindSpot
	}
	description := fmt.Sprintf("lagwatch's start has not finished: %d of %s are still loading, at %.0f%% in all.",
		loading, human.Count(float64(len(e.shards)), "shard"), 100*e.loadedShare())
	return blindSpot{since: min(progressAt, beganAt.Add(longestStart-blindAfter)), description: description, nextStep: checkStart}
}

// staleWatermarks finds the partition that has gone longest without a watermark. It leaves out a topic that has
// never had one while other topics have, which is one of the hiddenTopics.
func (e *Engine) staleWatermarks() blindSpot {
	since := series.Never
	stalePartitions := 0.0
	firstTopic := ""
	for _, t := range e.topics {
		if t.polledAt == 0 && e.anyPolled {
			continue
		}
		for partition, l := range t.logs {
			neededSince := t.neededSince(partition, l)
			if neededSince == series.Never {
				continue
			}
			silentSince := max(neededSince, l.addedAt)
			since = min(since, silentSince.Add(e.extraWait()))
			if e.now.Sub(silentSince) > e.staleAfter {
				stalePartitions++
				firstTopic = min(cmp.Or(firstTopic, t.name), t.name)
			}
		}
	}
	description := fmt.Sprintf("Watermarks have stopped coming for %s, such as those of %s.",
		human.Count(stalePartitions, "partition"), firstTopic)
	return blindSpot{since: since, description: description, nextStep: checkKafka}
}

// extraWait is for a longer poll than the default. An alert then waits longer by as much as it takes watermarks to go stale.
func (e *Engine) extraWait() time.Duration {
	return max(0, e.staleAfter-stalePolls*offsets.DefaultPoll)
}

// neededSince gives since when a group that is judged has waited for a partition's next watermark, or Never if none does.
// Kafka deletes the commits on a topic that is deleted, though its members may keep their assignments for minutes.
func (t *topic) neededSince(partition int32, l *partitionLog) series.Timestamp {
	var polledAt series.Timestamp
	if l.Known() {
		polledAt = l.PolledAt()
	}
	since := series.Never
	for _, s := range t.readers {
		g := s.group
		i, found := s.searchPartition(partition)
		if !found || g.shard.state != offsets.Live || g.dormant || s.abandoned {
			continue
		}
		if p := s.positions[i]; p.committed || (p.isOwned() && !p.wasCommitted && l.Known()) {
			since = min(since, max(polledAt, g.shard.liveAt, g.seenAt))
		}
		if since == polledAt {
			break // no other reader can have waited longer
		}
	}
	return since
}
