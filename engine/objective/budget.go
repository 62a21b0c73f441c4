package objective

import (
	"cmp"
	"math"
	"slices"
	"time"

	"lagwatch/engine/series"
)

// A Target is the share of time for which no record is to have waited longer than some time. The zero Target is none.
type Target struct {
	Within time.Duration
	Share  float64 // below 1
}

// And gives the strictest parts of two targets.
func (t Target) And(other Target) Target {
	return Target{Within: min(cmp.Or(t.Within, other.Within), other.Within), Share: max(t.Share, other.Share)}
}

// saveMissesEvery is how much missed time a crash may forget.
const saveMissesEvery = time.Minute

// A Budget is a group's account with its objective. A group that has never had one has a nil Budget.
type Budget struct {
	Ledger
	Former []Ledger // against other limits that it has had, the latest first
	Target Target   // zero while the group has none

	countedAt series.Timestamp // 0 until the group has been judged
	unsaved   time.Duration    // of the time that it missed
}

// Count is called each time that the group is judged. The time since the last counts as it stands now, unless it is
// longer than longestGap. Count reports whether the budget is worth saving again.
func (b *Budget) Count(missed bool, longestGap time.Duration, now series.Timestamp) (changed bool) {
	if b.Within != b.Target.Within {
		b.switchTo(b.Target.Within)
	}
	if elapsed := now.Sub(b.countedAt); elapsed <= longestGap {
		b.Add(now, elapsed, missed)
		if missed {
			b.unsaved += elapsed
		}
	}
	b.countedAt = now
	changed = b.unsaved >= saveMissesEvery || (b.unsaved > 0 && !missed)
	if changed {
		b.unsaved = 0
	}
	return changed
}

// switchTo takes up the ledger for another limit where that was left, or starts one.
func (b *Budget) switchTo(within time.Duration) {
	const maxFormer = 3
	all := append([]Ledger{b.Ledger}, b.Former...)
	b.Ledger = Ledger{Within: within}
	if i := slices.IndexFunc(all, func(l Ledger) bool { return l.Within == within }); i >= 0 {
		b.Ledger = all[i]
		all = slices.Delete(all, i, i+1)
	}
	b.Former = all[:min(len(all), maxFormer)]
}

// Share gives 0 for a group that has no objective.
func (b *Budget) Share() float64 {
	if b == nil {
		return 0
	}
	return b.Target.Share
}

// Left is [Ledger.BudgetLeft], or NaN for a group that has no objective.
func (b *Budget) Left(now series.Timestamp) float64 {
	if b.Share() == 0 {
		return math.NaN()
	}
	return b.BudgetLeft(now, b.Share())
}

// Burn is [Ledger.BurnRate], or NaN for a group that has no objective.
func (b *Budget) Burn(now series.Timestamp, window time.Duration) float64 {
	if b.Share() == 0 {
		return math.NaN()
	}
	return b.BurnRate(now, window, b.Share())
}
