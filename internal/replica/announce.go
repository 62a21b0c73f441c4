package replica

import (
	"context"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/kafka"
	"lagwatch/notifiers/incident"
)

// A replica is blind when it cannot read Kafka, and the alert LagwatchBlind says so. When Kafka is down
// every replica is blind and none can hold a lease, yet one page is enough. So each waits for a time that
// grows with its place among the peers, and announces only if it then finds no other replica that has.
const (
	delayPerPeer = 5 * time.Second
	// recoveryGrace lets a replica recover a little later than the one that announced for it.
	recoveryGrace = 15 * time.Second
)

// An announcer decides whether one replica is to announce LagwatchBlind.
type announcer struct {
	dueAt      time.Time // zero while the replica is not blind
	announcing bool
}

// step updates the decision. It also reports whether the others have gone on without the replica,
// in which case no group is unwatched and there is nothing to announce.
func (a *announcer) step(now time.Time, blind bool, own View, others []View) (replaced bool) {
	excludesSelf := func(v View) bool { return v.Leased && !slices.ContainsFunc(v.Peers, own.Self.is) }
	replaced = !own.Leased && slices.ContainsFunc(others, excludesSelf)
	if !blind {
		*a = announcer{}
		return replaced
	}

	place := max(0, slices.IndexFunc(own.Peers, own.Self.is))
	delay := delayPerPeer * time.Duration(place)
	anotherAnnounces := slices.ContainsFunc(others, func(v View) bool { return v.Announcing })
	switch {
	case replaced || anotherAnnounces:
		a.dueAt = now.Add(recoveryGrace + delay)
	case a.dueAt.IsZero():
		a.dueAt = now.Add(delay)
	}
	if !now.Before(a.dueAt) {
		a.announcing = true
	}
	return replaced
}

// electAnnouncer keeps LagwatchBlind muted except while this replica is the one to announce it.
func (r *Replica) electAnnouncer(ctx context.Context) {
	var a announcer
	r.muteBlindAlert(true)
	for kafka.Sleep(ctx, time.Second) {
		own := r.View()
		var blind bool
		if err := r.share.Loop.Query(ctx, func(e *engine.Engine) { blind = e.Stats().Blind }); err != nil {
			return
		}
		var others []View
		if blind || !own.Leased {
			others = r.askOthers(ctx, own)
		}

		replaced := a.step(time.Now(), blind, own, others)
		r.mu.Lock()
		r.replaced = replaced
		r.announcing = a.announcing
		r.mu.Unlock()

		if a.announcing != own.Announcing {
			r.muteBlindAlert(!a.announcing)
		}
	}
}

// isReplaced reports whether the replica has no lease, and the others have rebalanced without it.
func (r *Replica) isReplaced() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.replaced && r.member.lease() != nil
}

func (r *Replica) muteBlindAlert(muted bool) {
	r.share.Loop.Update(func(_ *engine.Engine, b *incident.Book) { b.MuteBlindAlert(muted) })
}

// askOthers returns the views of this cluster from the peers that answer in time.
func (r *Replica) askOthers(ctx context.Context, own View) (views []View) {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	for _, answer := range Gather[ViewsBody](ctx, r.Peers, own.Others(), "/api/v1/replicas", nil) {
		for _, view := range answer.Body.Clusters {
			if view.Cluster == own.Cluster {
				views = append(views, view)
			}
		}
	}
	return views
}
