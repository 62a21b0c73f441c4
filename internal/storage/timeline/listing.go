package timeline

import (
	"hash/maphash"
	"slices"

	"lagwatch/notifiers/incident"
)

// cutEvery is how many summaries a full listing takes in before it drops the oldest again.
const cutEvery = 500

// A listing gathers the newest incidents that a filter may need, from lines that come the latest first.
type listing struct {
	filter Filter
	sieve  sieve
	seen   map[uint64]bool // the ids whose latest summary has come, hashed so that the garbage collector need not visit them
	seed   maphash.Seed
	found  []*incident.Summary
	last   *incident.Summary // of a list that is full; nothing older can get in

	// A summary that does not fit the filter's narrowing may replace another replica's, which does.
	// So it is kept, until the list is too long.
	keepsMisfits bool
}

func newListing(f Filter) *listing {
	return &listing{filter: f, sieve: f.sieve(), seen: map[uint64]bool{}, seed: maphash.MakeSeed(), keepsMisfits: f.HasOtherLogs}
}

func (l *listing) add(line []byte) {
	id := idOf(line)
	key := maphash.Bytes(l.seed, id)
	if l.seen[key] {
		return
	}
	if id != nil && !l.mayWant(id, line) && looksWhole(line) {
		l.seen[key] = true
		return
	}

	s, isWhole := decode[incident.Summary](line)
	key = maphash.String(l.seed, s.ID)
	if !isWhole || s.ID == "" || l.seen[key] {
		return
	}
	l.seen[key] = true
	if l.filter.MayNeed(s) && (l.keepsMisfits || l.filter.fitsNarrowing(s)) {
		l.found = append(l.found, s)
	}
	if len(l.found) > MaxListed+cutEvery {
		l.cut()
	}
}

func (l *listing) mayWant(id, line []byte) bool {
	if at, isKnown := openedAtOf(line); isKnown {
		isTooNew := !l.filter.To.IsZero() && at.After(l.filter.To)
		isTooOld := l.last != nil && newestFirst(&incident.Summary{ID: string(id), OpenedAt: at}, l.last) > 0
		if isTooNew || isTooOld {
			return false
		}
	}
	return l.sieve.mayNeed(line) && (l.keepsMisfits || l.sieve.mayFitNarrowing(line))
}

func (l *listing) cut() {
	if len(l.found) > MaxListed && l.keepsMisfits {
		l.found = slices.DeleteFunc(l.found, func(s *incident.Summary) bool { return !l.filter.fitsNarrowing(s) })
		l.keepsMisfits = false
	}
	slices.SortFunc(l.found, newestFirst)
	if len(l.found) > MaxListed {
		l.found = l.found[:MaxListed+1]
		l.last = l.found[MaxListed]
	}
}
