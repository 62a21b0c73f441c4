package habit

import (
	"time"

	"lagwatch/engine/series"
)

const (
	// Smaller commits are often equal by chance.
	smallestBatch = 10
	// A pattern must fit this many commits in a row, and three times as many as it has failed to fit.
	fewestFits = 4
	// Misfits are counted up to this, so that a consumer whose settings change is learned again.
	mostMisfits = 50
	// A pattern that was learned is dropped after this many misfits in a row.
	misfitsToDrop = 3
)

// A batch is how many records the group lets wait, however old they get. Its exported fields are stored.
type batch struct {
	Records int64         `json:"records,omitempty"`  // it commits once so many have come; 0 if it does not
	Flush   time.Duration `json:"flush_ns,omitempty"` // the longest from a batch's last record to its commit
	// Proven says that batches took very different times to fill. Until then, it may be a timer under even traffic.
	Proven   bool `json:"proven,omitempty"`
	OneShort bool `json:"one_short,omitempty"` // it commits the last offset that it read, and not the next

	sized, short pattern
	trial        trial
}

// A pattern counts the commits that an explanation fits.
type pattern struct{ fits, misfits, misfitsInARow uint8 }

func (p *pattern) fit() {
	p.fits = min(p.fits, 254) + 1
	p.misfitsInARow = 0
}

func (p *pattern) misfit() {
	*p = pattern{misfits: min(p.misfits+1, mostMisfits), misfitsInARow: min(p.misfitsInARow+1, misfitsToDrop)}
}

func (p *pattern) holds() bool { return p.fits >= fewestFits && p.fits > 3*p.misfits }

func (p *pattern) isRefuted() bool { return p.misfitsInARow >= misfitsToDrop }

// A trial is a size that the last commits all had, or had a multiple of.
type trial struct {
	records           int64
	inexact           bool // markers or compaction take up offsets, so some were only about that size
	quickest, slowest time.Duration
	flush             time.Duration
	fittedAt          series.Timestamp
}

func (b *batch) isLikely() bool { return b.Records > 0 && !b.Proven }

// learnedHeld gives how many of a partition's uncommitted records do not count as waiting.
func (h *Habit) learnedHeld() int64 {
	switch {
	case h.declared.IgnoreLag > 0:
		return 0
	case h.batch.Proven && !h.declared.saysHowLong():
		return h.batch.Records - 1
	case h.batch.OneShort:
		return 1
	default:
		return 0
	}
}

// learnBatch reports whether more records are now known to be held back.
func (h *Habit) learnBatch(a Advance) (holdsMore bool) {
	b := &h.batch
	records, proven, oneShort := b.Records, b.Proven, b.OneShort
	heldBefore := h.learnedHeld()

	b.trySize(a)
	if a.Measured && !a.Log.Predates(a.From) {
		b.tryOneShort(a)
	}

	if b.Records != records || b.Proven != proven || b.OneShort != oneShort {
		h.unsaved = true
	}
	if h.learnedHeld() != heldBefore { // the waits were measured from another record
		h.waits = waits{}
		h.floor = floor{}
	}
	return h.learnedHeld() > heldBefore
}

func (b *batch) trySize(a Advance) {
	t := &b.trial
	moved := a.To - a.From
	remaining, _ := a.Log.Unread(a.To)

	// A slow consumer commits equal amounts too, but it leaves whole batches waiting.
	divisor := gcd(t.records, moved)
	aboutTheSame := moved >= smallestBatch && 10*abs(moved-t.records) <= t.records
	switch {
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

	t.fittedAt = a.At
	b.sized.fit()
	t.noteTimes(a)
	proven := t.slowest >= 3*t.quickest/2+longWait
	if b.sized.holds() && (proven || (!t.inexact && t.slowest >= longWait)) {
		b.Proven = proven || (b.Proven && b.Records == t.records)
		b.Records = t.records
		b.Flush = t.flush
	}
}

// noteTimes notes how long the commit's first batch took to fill, and how long its last one then waited.
func (t *trial) noteTimes(a Advance) {
	sinceFull := a.Log.Waited(min(a.From+t.records, a.To)-1, a.At)
	filledIn := a.Log.Waited(a.From, a.At) - sinceFull
	if t.slowest == 0 || filledIn < t.quickest {
		t.quickest = filledIn
	}
	t.slowest = max(t.slowest, filledIn, time.Nanosecond)
	if sinceFull <= t.flush+DefaultLateAfter { // a longer wait was a fault
		t.flush = max(t.flush, sinceFull)
	}
}

// tryOneShort looks for a record that waits until the next one comes, and is then committed at once.
func (b *batch) tryOneShort(a Advance) {
	const slowAnswer = 90 * time.Second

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
	case wasCaughtUp || next > slowAnswer:
		b.short.misfit()
	case next <= waited/4:
		b.short.fit()
	case next > betweenCommits: // a rare commit or a retry delay, so the run of fits starts again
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

func abs(n int64) int64 { return max(n, -n) }
