package normal

import (
	"time"

	"lagwatch/engine/series"
)

const (
	// Smaller commits are often equal by chance.
	smallestBatch = 10
	// A shorter wait is not worth an explanation.
	longWait = 30 * time.Second
)

// A batch is how many records the group lets wait, however old they get. Its exported fields are stored.
type batch struct {
	Records int64 `json:"records,omitempty"` // it commits once so many have come; 0 if it does not
	// Proven says that batches took very different times to fill. Until then, it may be a timer under even traffic.
	Proven       bool `json:"proven,omitempty"`
	OneShort     bool `json:"one_short,omitempty"` // it commits the last offset that it read, and not the next
	sized, short pattern
	// AwaitedTraffic is when it last showed that only a further record makes it commit; else 0.
	AwaitedTraffic series.Timestamp `json:"awaited_traffic,omitempty"`
	Stills         *estimate        `json:"stills,omitempty"` // counted from when the batch was full; nil until it may have one

	trial trial
}

// A pattern counts the commits that an explanation fits.
type pattern struct{ fits, misfits, misfitsInARow uint8 }

func (p *pattern) fit() {
	p.fits = min(p.fits, 254) + 1
	p.misfitsInARow = 0
}

// misfit counts only so far, so that a consumer whose settings change is learned again.
func (p *pattern) misfit() {
	*p = pattern{misfits: min(p.misfits+1, 50), misfitsInARow: min(p.misfitsInARow+1, fewestWaits)}
}

func (p *pattern) holds() bool { return p.fits > fewestWaits && p.fits > 3*p.misfits }

func (p *pattern) isRefuted() bool { return p.misfitsInARow == fewestWaits }

// A trial is a size that the last commits all had, or had a multiple of.
type trial struct {
	records           int64
	fittedAt          series.Timestamp
	quickest, slowest seconds // to fill
	inexact           bool    // markers or compaction take up offsets, so some were only about that size
}

// A batchShape is what is believed of a batch, without the evidence.
type batchShape struct {
	Records          int64
	Proven, OneShort bool
}

func (b *batch) shape() batchShape { return batchShape{b.Records, b.Proven, b.OneShort} }

func (b *batch) isLikely() bool { return b.Records > 0 && !b.Proven }

// learnedHeld gives how many of a partition's uncommitted records do not count as waiting.
func (h *Habit) learnedHeld() int64 {
	switch {
	case h.Declared().IgnoreLag > 0:
		return 0
	case h.Batch.Proven && !h.Declared().saysHowLong():
		return h.Batch.Records - 1
	case h.Batch.OneShort:
		return 1
	default:
		return 0
	}
}

// stills gives the estimate of standstills that fits the record from which they are counted.
func (h *Habit) stills() *estimate {
	if h.learnedHeld() > 0 {
		return h.Batch.Stills
	}
	return &h.Stills
}

// learnBatch reports whether more records are now known to be held back.
func (h *Habit) learnBatch(a *Advance) (holdsMore bool) {
	b := &h.Batch
	before, heldBefore := b.shape(), h.learnedHeld()
	b.trySize(a)
	if a.Measured && !a.Log.Predates(a.From) {
		b.tryOneShort(a)
	}
	if b.Records == 0 && before.Records == 0 && b.OneShort == before.OneShort {
		return false
	}
	h.unsaved = h.unsaved || b.shape() != before
	if b.Stills == nil {
		b.Stills = &estimate{}
	}

	stillFrom := func(offset int64) time.Duration {
		return min(max(0, a.Log.Waited(offset, a.At)-h.Declared().Delay-h.hold()), a.At.Sub(a.PartitionAdvancedAt))
	}
	if before.Records > 0 && a.To-a.From < before.Records && a.MemberLostAt < a.PartitionAdvancedAt {
		h.Stills.add(stillFrom(a.From), a.At) // it also commits a batch that is not full, once that is this old
	} else if flush := stillFrom(a.From + b.Records - 1); b.isLikely() && flush <= b.Stills.expected()+DefaultTolerance {
		b.Stills.add(flush, a.At)
	}
	return h.learnedHeld() > heldBefore
}

func (b *batch) trySize(a *Advance) {
	t := &b.trial
	moved := a.To - a.From
	remaining, _ := a.Log.Unread(a.To)

	// A slow consumer commits equal amounts too, but it leaves whole batches waiting.
	divisor := gcd(t.records, moved)
	aboutTheSame := moved >= smallestBatch && 10*max(moved-t.records, t.records-moved) <= t.records
	switch {
	case b.Proven && moved > b.Records/2 && (remaining >= b.Records || moved > b.Records+b.Records/10):
		return // under a backlog, or just after one, sizes say nothing
	case aboutTheSame && remaining < t.records:
		t.inexact = t.inexact || moved != t.records
		t.records = max(t.records, moved)
	case !t.inexact && divisor >= smallestBatch && remaining < divisor:
		t.records = divisor
	default:
		*t = trial{records: moved}
		b.sized.misfit()
		if b.sized.isRefuted() {
			b.Records = 0
			b.Proven = false
		}
		return
	}
	// A consumer that has worked through its partitions at one pace commits equal amounts of them all at once.
	if !a.Measured || a.Log.Predates(a.From) || a.At.Sub(t.fittedAt) < time.Second {
		return
	}

	filledIn := secondsOf(a.Log.Waited(a.From, a.At) - a.Log.Waited(min(a.From+t.records, a.To)-1, a.At))
	if t.fittedAt == 0 || filledIn < t.quickest {
		t.quickest = filledIn
	}
	t.slowest = max(t.slowest, filledIn)
	t.fittedAt = a.At
	b.sized.fit()

	proven := t.slowest.duration() >= 3*t.quickest.duration()/2+longWait
	if b.sized.holds() && (proven || (!t.inexact && t.slowest.duration() >= longWait)) {
		b.Proven = proven || (b.Proven && b.Records == t.records)
		b.Records = t.records
	}
}

// learnSilence takes a commit whose ages are exact. It reports whether the commit ended a wait that was all a silence of
// the producers, as soon as that was over. A consumer that hangs does not wake up just then.
func (h *Habit) learnSilence(a *Advance, c *commit) (isExplained bool) {
	if h.Batch.AwaitedTraffic != 0 && a.At.Sub(h.Batch.AwaitedTraffic) > Longest {
		h.Batch.AwaitedTraffic = 0
	}
	if c.still < 4*longWait || h.learnedHeld() > 0 || !h.Stills.isLearned() {
		return false
	}
	from, to := a.Log.Ends.LongestFlatSince(a.At.Add(-c.age))
	silence, expected := to.At.Sub(from.At), h.Stills.expected()
	wasAided := a.MemberLostAt >= to.At.Add(-longWait)
	if wasAided || c.still <= expected || c.still-silence > 2*expected+CaughtUpWithin || silence < 8*a.At.Sub(to.At) || to.Offset >= a.To {
		return false
	}
	h.Batch.AwaitedTraffic = a.At
	h.unsaved = true
	return true
}

func (h *Habit) needsTraffic() bool { return h.Batch.AwaitedTraffic != 0 && h.learnedHeld() == 0 }

// tryOneShort looks for a record that waits until the next one comes, and is then committed at once.
func (b *batch) tryOneShort(a *Advance) {
	gap := a.At.Sub(a.PartitionAdvancedAt)
	if gap < longWait {
		return // on a busy topic, one record more or less does not show
	}
	waited := a.Log.Waited(a.From, a.At)
	wasCaughtUp := gap-waited >= longWait
	if waited < longWait && !wasCaughtUp {
		return
	}
	switch next := a.Log.Waited(a.From+1, a.At); {
	case wasCaughtUp || next > 3*longWait:
		b.short.misfit()
	case next <= waited/4:
		b.short.fit()
	case next > longWait/2: // a rare commit or a retry delay, so the run of fits starts again
		b.short.fits = 0
	}
	b.OneShort = b.short.holds() || (b.OneShort && !b.short.isRefuted())
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
