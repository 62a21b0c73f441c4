package incident

import (
	"cmp"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/rules"
)

// A page waits for burstWait if others may be about to fire, for crowdWait if enough others are unwell, and for stormWait if
// there is a storm. burstWait is about how long the replicas take to hear from each other.
const burstWait, crowdWait, stormWait = 4 * time.Second, 15 * time.Second, 30 * time.Second

// foreseeStorm gives how long the page of an incident that has just opened may wait.
func (b *Book) foreseeStorm(in *incident) time.Duration {
	g := b.engine.Cluster.Groups[in.key]
	hasJustLoaded := g != nil && b.now.Sub(g.Shard.LiveAt.Time()) < burstWait // the other shards are about to
	isThirdInBurst := b.now.Sub(b.openedAt[0]) < burstWait
	b.openedAt = [2]time.Time{b.openedAt[1], b.now}
	switch {
	case b.engine.Fleet.HasCompany(in.key, stormSize, stormGap):
		return crowdWait
	case g != nil && (isThirdInBurst || (hasJustLoaded && len(b.engine.Cluster.Groups) >= stormSize)):
		return burstWait
	default:
		return 0
	}
}

// A part is what an incident counts for, in its storm's message to one receiver.
type part struct {
	audible rules.Severity
	repeat  time.Duration
	hears   bool // the receiver hears of storms
	waits   bool // it needs a message that would get someone's attention
}

// deferToStorm takes the next message that an incident would have for a receiver, and gives the one that is left once its storm has spoken.
func (b *Book) deferToStorm(in *incident, receiver string, v *view, reason notifiers.Reason, when time.Time) (notifiers.Reason, time.Time) {
	c := in.cursors[receiver]
	if alerting.IsStorm(in.key) {
		return reason, when
	}
	storm, stands := b.storms.standings[in.storm]
	if storm.IsAnnounced && in.isOpen() && in.Storm != in.storm {
		in.Storm = in.storm
		b.add(in, Entry{Kind: Joined, Text: "It is part of the storm " + in.storm + "."})
		b.touch(in)
	}

	hears, wasInStorm := b.settings.Traits[receiver].HearsStorms, c.InStorm
	switch {
	case in.storm == "" || len(in.firing) == 0 || (b.configured[receiver] && !hears):
		c.InStorm = false
	case stands && v.audible > 0:
		c.InStorm = storm.Told[receiver] >= v.audible
	}
	if c.InStorm != wasInStorm {
		b.unsaved[in] = true
	}
	if wasInStorm && !c.InStorm && v.audible == rules.Info && c.Severity == 0 { // as after a closing of its own
		c.SentAt = b.now
		reason, when = c.next(in, v)
	}

	isLoud := reason == notifiers.Opened || reason == notifiers.Escalated || reason == notifiers.Reminder
	c.part = part{audible: v.audible, repeat: v.repeat, hears: hears, waits: hears && isLoud && !when.After(b.now)}
	switch {
	case hears && reason == notifiers.Closed && c.Due != reason && c.wasInStorm(in): // so that it can say how many are left
		when = later(when, c.ResolvedAt.Add(burstWait))
	case c.InStorm && reason != notifiers.Closed && reason != notifiers.AlertsJoined && reason != notifiers.AlertsLeft:
		reason = ""
		c.heldSince = time.Time{}
	case !c.part.waits || c.Due == reason || (in.storm == "" && (in.crowdWait == 0 || reason != notifiers.Opened)):
		c.heldSince = time.Time{}
	case in.storm == "":
		c.heldSince = cmp.Or(c.heldSince, b.now)
		when = c.heldSince.Add(in.crowdWait)
	default:
		c.heldSince = cmp.Or(c.heldSince, b.now)
		when = c.heldSince.Add(stormWait)
	}
	return reason, when
}
