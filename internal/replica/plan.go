package replica

import (
	"cmp"
	"slices"
)

// A claim is what a replica says of itself as it joins. Its JSON, like an assignment's, must stay
// readable by other releases, since they meet in a rolling upgrade.
type claim struct {
	ID    string  `json:"id"`
	URL   string  `json:"url"`
	Owned []int32 `json:"owned"`
}

// An assignment is what the group's leader tells one replica.
type assignment struct {
	Shards  int     `json:"shards"` // in all
	Owned   []int32 `json:"owned"`
	Awaited []int32 `json:"awaited"` // its own in the next generation, once their owner has let go
	Peers   []Peer  `json:"peers"`   // every replica, by id
}

// A Peer is one replica of the group.
type Peer struct {
	ID  string `json:"id"` // new at each start
	URL string `json:"url"`
}

// plan gives each claim its assignment. It shares the shards evenly, moves as few as it can, and
// never gives one replica a shard that another still has.
func plan(claims []claim, shards int) []assignment {
	order, peers := make([]int, len(claims)), make([]Peer, len(claims))
	for i, c := range claims {
		order[i] = i
		peers[i] = Peer{c.ID, c.URL}
	}
	slices.SortFunc(peers, func(a, b Peer) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(len(claims[b].Owned), len(claims[a].Owned)), cmp.Compare(claims[a].ID, claims[b].ID))
	})
	quota := func(rank int) int { return (shards + len(claims) - 1 - rank) / len(claims) }

	plans, claimed, placed := make([]assignment, len(claims)), map[int32]bool{}, map[int32]bool{}
	for rank, i := range order {
		p := &plans[i]
		p.Shards = shards
		p.Peers = peers
		for _, shard := range claims[i].Owned {
			claimed[shard] = true
			if len(p.Owned) < quota(rank) && !placed[shard] && shard >= 0 && int(shard) < shards {
				p.Owned = append(p.Owned, shard)
				placed[shard] = true
			}
		}
	}
	// Dealing in turn spreads each replica's shards over the brokers.
	rank := 0
	for shard := range int32(shards) {
		for ; !placed[shard]; rank = (rank + 1) % len(order) {
			switch p := &plans[order[rank]]; {
			case len(p.Owned)+len(p.Awaited) >= quota(rank):
			case claimed[shard]:
				p.Awaited = append(p.Awaited, shard)
				placed[shard] = true
			default:
				p.Owned = append(p.Owned, shard)
				placed[shard] = true
			}
		}
	}
	return plans
}
