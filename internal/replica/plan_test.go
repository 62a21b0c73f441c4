package replica

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// rebalance plays generations as replicas do, until no shard is awaited. It counts the shards that left an owner.
func rebalance(t *testing.T, claims []claim, shards int) (moved int) {
	for generation := 1; ; generation++ {
		plans, awaited := plan(claims, shards), 0
		for i, p := range plans {
			for j, other := range claims {
				if i != j && len(without(p.Owned, other.Owned)) < len(p.Owned) {
					t.Fatalf("%s is given %v while %s has %v", claims[i].ID, p.Owned, other.ID, other.Owned)
				}
			}
			moved = moved + len(without(claims[i].Owned, p.Owned))
			awaited = awaited + len(p.Awaited)
		}
		for i, p := range plans {
			claims[i].Owned = p.Owned
		}
		if awaited == 0 {
			return moved
		} else if generation == 2 {
			t.Fatalf("shards are still awaited after two generations: %+v", plans)
		}
	}
}

func TestShardsAreSharedEvenlyAndMoveLittle(t *testing.T) {
	luck := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		shards, claims := 1+luck.IntN(60), []claim(nil)
		for step := range 20 {
			allowed := 0
			if len(claims) > 1 && luck.IntN(3) == 0 {
				i := luck.IntN(len(claims))
				claims = slices.Delete(claims, i, i+1)
			} else {
				claims = append(claims, claim{ID: fmt.Sprint(luck.IntN(100), "-", step)})
				allowed = shards / len(claims)
			}
			if moved := rebalance(t, claims, shards); moved > allowed {
				t.Fatalf("%d of %d shards moved among %d replicas", moved, shards, len(claims))
			}
			var all []int32
			for _, c := range claims {
				all = append(all, c.Owned...)
				if len(c.Owned) < shards/len(claims) || len(c.Owned) > shards/len(claims)+1 {
					t.Fatalf("uneven: %+v", claims)
				}
			}
			slices.Sort(all)
			if len(all) != shards || len(slices.Compact(all)) != shards {
				t.Fatalf("not each of %d shards has one owner: %+v", shards, claims)
			}
		}
	}
}

func TestAShardThatTwoClaimOrThatDoesNotExistGoesToOneOrNone(t *testing.T) {
	plans := plan([]claim{{ID: "a", Owned: []int32{0, -1, 7}}, {ID: "b", Owned: []int32{0}}}, 2)
	if !slices.Equal(plans[0].Owned, []int32{0}) || !slices.Equal(plans[1].Owned, []int32{1}) {
		t.Errorf("%+v", plans)
	}
}
