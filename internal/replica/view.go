package replica

import (
	"slices"
	"time"
)

// A View is what a replica knows of its group in one cluster.
type View struct {
	Cluster    string `json:"cluster"`
	Self       Peer   `json:"self"`
	Leased     bool   `json:"leased"`
	Shards     int    `json:"shards"` // how many the replica owns
	Announcing bool   `json:"announcing_blindness"`
	Peers      []Peer `json:"peers"` // Self too, as of the last rebalance that the replica was in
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
	return View{
		Cluster:    r.share.Loop.Cluster(),
		Self:       r.Self,
		Leased:     r.member.lease() == nil,
		Shards:     len(r.held.Owned),
		Announcing: r.announcing,
		Peers:      peersFrom(r.held.Peers),
	}
}

// Others returns the peers, without the replica itself.
func (v View) Others() []Peer {
	return slices.DeleteFunc(slices.Clone(v.Peers), v.Self.is)
}
