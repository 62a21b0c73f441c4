package replica

import (
	"context"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/kafka"
	"lagwatch/notifiers"
)

// When Kafka is down every replica is blind, and none can hold a lease. So they take turns, and
// one announces LagwatchBlind only if it cannot find another that has.
const (
	turnLasts = 5 * time.Second
	// afterAnother lets a replica recover a little later than the one that announced for it.
	afterAnother = 15 * time.Second
)

// A View is what a replica knows of its group in one cluster.
type View struct {
	Cluster    string `json:"cluster"`
	Self       Peer   `json:"self"`
	Leased     bool   `json:"leased"`
	Shards     int    `json:"shards"` // that it owns
	Announcing bool   `json:"announcing_blindness"`
	Peers      []Peer `json:"peers"` // itself too, as of the last rebalance that it was in
}

// ViewsBody is the answer of /api/v1/replicas.
type ViewsBody struct {
	At       time.Time `json:"at"`
	Clusters []View    `json:"clusters"`
}

// View may be called from any goroutine, after Attach.
func (r *Replica) View() View {
	r.mu.Lock()
	defer r.mu.Unlock()
	return View{r.share.Loop.Cluster(), r.Self, r.member.lease() == nil, len(r.held.Owned), r.announcing, append([]Peer{}, r.held.Peers...)}
}

// Others leaves out the replica itself.
func (v View) Others() []Peer {
	return slices.DeleteFunc(slices.Clone(v.Peers), func(p Peer) bool { return p.ID == v.Self.ID })
}

func (r *Replica) isReplaced() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.replaced && r.member.lease() != nil
}

// A turn is when a blind replica is to say so.
type turn struct {
	at         time.Time // zero while it sees
	announcing bool
}

// step also reports whether the others have gone on without the replica, so that nothing is unwatched.
func (t *turn) step(now time.Time, blind bool, own View, others []View) (replaced bool) {
	replaced = !own.Leased && slices.ContainsFunc(others, func(v View) bool { return v.Leased && !slices.Contains(v.Peers, own.Self) })
	wait := turnLasts * time.Duration(max(0, slices.Index(own.Peers, own.Self)))
	switch {
	case !blind:
		*t = turn{}
		return replaced
	case replaced || slices.ContainsFunc(others, func(v View) bool { return v.Announcing }):
		t.at = now.Add(afterAnother + wait)
	case t.at.IsZero():
		t.at = now.Add(wait)
	}
	t.announcing = t.announcing || !now.Before(t.at)
	return replaced
}

func (r *Replica) takeTurns(ctx context.Context) {
	var t turn
	r.muteBlindAlert(true)
	for kafka.Sleep(ctx, time.Second) {
		own, blind := r.View(), false
		if r.share.Loop.Query(ctx, func(e *engine.Engine) { blind = e.Stats().Blind }) != nil {
			return
		}
		var others []View
		if blind || !own.Leased {
			others = r.askOthers(ctx, own)
		}
		replaced := t.step(time.Now(), blind, own, others)
		r.mu.Lock()
		r.replaced = replaced
		r.announcing = t.announcing
		r.mu.Unlock()
		if t.announcing != own.Announcing {
			r.muteBlindAlert(!t.announcing)
		}
	}
}

func (r *Replica) muteBlindAlert(muted bool) {
	r.share.Loop.Update(func(_ *engine.Engine, policy *notifiers.Policy) { policy.MuteBlindAlert(muted) })
}

func (r *Replica) askOthers(ctx context.Context, own View) (views []View) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	for _, answer := range Gather[ViewsBody](ctx, r.Peers, own.Others(), "/api/v1/replicas", nil) {
		views = append(views, slices.DeleteFunc(answer.Body.Clusters, func(v View) bool { return v.Cluster != own.Cluster })...)
	}
	return views
}
