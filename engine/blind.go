package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"lagwatch/internal/human"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// BlindAlert is the name of the one alert that says that lagwatch cannot see. It has no group.
const BlindAlert = "LagwatchBlind"

const (
	blindFor = 30 * second
	// A start that takes longer than this is reported, even if it is getting on.
	longestStart = 10 * minute
)

// blindness is the state of BlindAlert.
type blindness struct {
	firing  *Alert
	due     instant // when to look again; never if nothing could change without an event
	lookAt  instant // the last look
	clearAt instant // since when it has seen everything; 0 while it has not
}

// A trouble is one reason that some groups are not judged.
type trouble struct {
	since       instant
	what, where string
}

const (
	checkKafka = "Run \"lagwatch doctor\", which names the cure. Until then, these groups' alerts neither fire nor resolve."
	checkStart = "Check lagwatch's CPU, and the size of __consumer_offsets: if the brokers' log cleaner has died, it grows without end."
)

// watchSight looks at most once a second, and when all is well only as often as it could matter.
func (e *Engine) watchSight() {
	b := &e.blindness
	if e.now < b.due && (b.firing == nil || e.now/second == b.lookAt/second) {
		return
	}
	b.lookAt = e.now
	worst := slices.MinFunc([]trouble{e.shardTrouble(), e.startTrouble(), e.watermarkTrouble()}, func(a, b trouble) int { return cmp.Compare(a.since, b.since) })
	b.due = never
	if worst.since != never && e.now-worst.since <= blindFor {
		b.due = (worst.since + blindFor).nextSecond()
	}
	switch {
	case worst.since != never && e.now-worst.since > blindFor:
		e.raiseBlind(worst)
	case b.firing == nil:
	case worst.since != never && e.now-worst.since > e.staleAfter, e.stillLoading():
		b.clearAt = 0
	case b.clearAt == 0 || e.now-b.clearAt < grace:
		b.clearAt, b.due = cmp.Or(b.clearAt, e.now), e.now.nextSecond()
	default:
		e.transitions = append(e.transitions, Transition{Resolved, b.firing.resolved(e.now, recovered, "lagwatch can see "+e.cluster+" again.")})
		b.firing = nil
		b.clearAt = 0
	}
}

func (e *Engine) raiseBlind(t trouble) {
	b := &e.blindness
	labels := map[string]string{"alertname": BlindAlert, "severity": rules.Critical.String(), "cluster": e.cluster}
	a := &Alert{
		Fingerprint: Fingerprint(labels), State: StateFiring, Severity: rules.Critical, Labels: labels, ActiveAt: t.since.time(), FiredAt: e.now.time(),
		Annotations: map[string]string{"summary": "lagwatch cannot see all of " + e.cluster, "description": t.what, "next_step": t.where},
	}
	if e.runbook != "" {
		a.Annotations["runbook_url"] = e.runbook + "#lagwatchblind"
	}
	if b.firing == nil {
		e.transitions = append(e.transitions, Transition{Fired, *a})
	} else {
		a.ActiveAt = b.firing.ActiveAt
		a.FiredAt = b.firing.FiredAt
	}
	b.firing = a
	b.clearAt = 0
}

func (e *Engine) stillLoading() bool {
	for _, s := range e.shards {
		if s.state != offsets.Live {
			return true
		}
	}
	return !e.ready && len(e.shards) == 0
}

func (e *Engine) shardTrouble() trouble {
	var first *shard
	count := 0
	for _, s := range e.shards {
		if s.interrupted {
			count++
			if first == nil || cmp.Or(cmp.Compare(s.lostAt, first.lostAt), cmp.Compare(s.id, first.id)) < 0 {
				first = s
			}
		}
	}
	if first == nil {
		return trouble{since: never}
	}
	reason := strings.ReplaceAll(cmp.Or(first.reason, "its log was truncated, and is being read again"), "\n", ". ")
	return trouble{first.lostAt, fmt.Sprintf("lagwatch cannot read the commits in %d of %s: %s.", count, human.Count(float64(len(e.shards)), "shard"), reason), checkKafka}
}

// startTrouble counts only shards that a source has said are loading. A recording may well
// open with a long history.
func (e *Engine) startTrouble() trouble {
	began, heard, loading := never, instant(0), 0
	for _, s := range e.shards {
		if s.state == offsets.Loading && s.loadingAt != 0 && !s.interrupted {
			began = min(began, s.loadingAt)
			heard = max(heard, s.heardAt)
			loading = loading + 1
		}
	}
	if loading == 0 {
		return trouble{since: never}
	}
	what := fmt.Sprintf("lagwatch's start has not finished: %d of %s are still loading, at %.0f%% in all.", loading, human.Count(float64(len(e.shards)), "shard"), 100*e.loaded())
	return trouble{min(heard, began+longestStart-blindFor), what, checkStart}
}

func (e *Engine) loaded() (share float64) {
	for _, s := range e.shards {
		if s.state == offsets.Live {
			share++
		} else {
			share += float64(s.progress)
		}
	}
	if len(e.shards) == 0 {
		return 0
	}
	return share / float64(len(e.shards))
}

// watermarkTrouble leaves out a topic that has never answered while others do: lagwatch may
// not be meant to see it.
func (e *Engine) watermarkTrouble() trouble {
	t, silent, first := trouble{since: never}, 0.0, ""
	for _, topic := range e.topics {
		wanted := topic.wantedSince()
		if wanted == never || (topic.polledAt == 0 && e.polled) {
			continue
		}
		for _, l := range topic.logs {
			since := max(wanted, l.addedAt)
			if l.known() {
				since = max(since, l.ends.last().at)
			}
			t.since = min(t.since, since+max(0, e.staleAfter-10*second))
			if e.now-since > e.staleAfter {
				silent = silent + 1
				first = min(cmp.Or(first, topic.name), topic.name)
			}
		}
	}
	t.what = fmt.Sprintf("Watermarks have stopped coming for %s, such as those of %s.", human.Count(silent, "partition"), first)
	t.where = checkKafka
	return t
}

// wantedSince gives since when a group that is judged has read the topic, or never.
func (t *topic) wantedSince() instant {
	since := never
	for _, s := range t.readers {
		if g := s.group; g.shard.state == offsets.Live && !g.dormant && !s.abandoned {
			since = min(since, max(g.shard.liveAt, g.seenAt))
		}
	}
	return since
}

// lookSoon has the sight looked at when something that starts now could first matter.
func (e *Engine) lookSoon() { e.blindness.due = min(e.blindness.due, e.now.nextSecond()) }
