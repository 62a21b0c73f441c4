package capacity

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/engine/series"
)

func TestMembersForAgreesWithDealingOutThePartitions(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		rates := slices.Repeat([]float64{float64(1 + r.IntN(50))}, 2+r.IntN(30))
		rates[0] *= []float64{1, 2, 7}[r.IntN(3)]
		load := Load{Traffic: rates[0] + rates[1]*float64(len(rates)-1), Hottest: rates[0], Partitions: len(rates)}
		perMember := float64(r.IntN(300)) + 0.5
		keepUp := func(members int) bool {
			loads := make([]float64, members)
			for i, rate := range rates {
				loads[i%members] += rate
			}
			return slices.Max(loads) <= perMember
		}

		members, limit := load.MembersFor(perMember)
		if limit != "" && (keepUp(len(rates)) || (limit == HotKey) != (rates[0] > rates[1])) {
			t.Fatalf("%v at %v has the limit %s", rates, perMember, limit)
		}
		if n := int(members); limit == "" && (!keepUp(n) || (n > 1 && keepUp(n-1))) {
			t.Fatalf("%v at %v needs %d", rates, perMember, n)
		}
	}
}

func TestAScalerStopsWhenMoreMembersDidNotHelp(t *testing.T) {
	const database = 300.0 // all that the members together can do
	var s Scaler
	members, most := 2, 0
	now := series.TimestampOf(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	changedAt := now.Add(-time.Hour)
	var strength Strength
	strength.NoteWell(members, now)
	strength.NoteTrouble()
	var advice Advice
	for range 100 {
		now = now.Add(30 * time.Second)
		advice, _ = s.Advise(State{
			Now: now, Load: Load{Traffic: 400, Hottest: 4, Partitions: 100}, Latest: 400, Members: members, ChangedAt: changedAt,
			ConsumeRate: database, Backlog: 10_000, HasLag: true, PerMember: database / float64(members),
		}, &strength)
		if advice.Members != members {
			members = advice.Members
			changedAt = now
		}
		most = max(most, members)
	}
	if most > 8 || members != 2 || !strings.Contains(advice.Reason, "did no better") {
		t.Errorf("it went up to %d, and ended with %+v", most, advice)
	}
}
