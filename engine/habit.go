package engine

// A group's habit is how long it leaves waiting records uncommitted when it is healthy.
// lagwatch sees commits, not processing, so only what goes beyond the habit is lateness.

const (
	longestHabit = 15 * minute
	// Until a habit is learned. Jobs that never join their group commit at checkpoints, which are rarer.
	assumedHabit, assumedJobHabit = 5 * minute, 10 * minute

	// A wait that passes the habit by more than this is an incident, unless it is a round.
	tolerated = 50 * second
	// A wait of this length or more is a round if it is like the one before it.
	shortestRound = 30 * second

	habitSlot  = 15 * minute
	habitSlots = 5 // so that a whole hour is always held
)

// A wait is records standing uncommitted, from when the first arrived until the group had caught up.
type wait struct {
	from, to instant
	age      instant // of the oldest record, at the first commit
	left     instant // the same, of what that commit left
}

// sameAs tells one wait seen on several partitions from two waits.
func (w wait) sameAs(other wait) bool {
	holdsMiddle := func(a, b wait) bool { middle := b.from + (b.to-b.from)/2; return a.from <= middle && middle <= a.to }
	return holdsMiddle(w, other) || holdsMiddle(other, w)
}

// repeats holds for the rounds of a scheduled job, and not for two outages of one length:
// between those, the group is well for longer than it waits.
func (w wait) repeats(before wait) bool {
	return 5*min(w.age, before.age) >= 4*max(w.age, before.age) && w.from-before.to <= w.age
}

// longestTwo holds different waits, the longer first. One that is missing has to == 0.
type longestTwo [2]wait

func (l *longestTwo) add(w wait) {
	switch {
	case w.to == 0 || (l[1].to != 0 && w.age <= l[1].age):
	case l[0].to != 0 && w.sameAs(l[0]):
		if w.age > l[0].age {
			l[0] = w
		}
	case l[0].to == 0 || w.age > l[0].age:
		l[0], l[1] = w, l[0]
	default:
		l[1] = w
	}
}

type habit struct {
	set instant // by an override; 0 if it is to be learned

	learned bool
	saved   instant // the age that was last given out to be stored
	age     instant // the second-longest of the hour, so that one outage teaches nothing
	left    instant // how old a backlog its commits habitually leave

	slots        [habitSlots]longestTwo
	slot         int64 // the newest one's number since 1970
	last, before wait  // the last two that could be rounds

	gaps        int     // seen between two commits of one partition
	shortestGap instant // a group that commits on a timer has none shorter than the timer
}

// interval is the commit_interval signal.
func (g *group) interval() instant {
	switch h := &g.habit; {
	case h.set > 0:
		return h.set
	case h.learned && g.hadMembers:
		return h.age
	case h.learned: // checkpoints come on a timer, however few records there are
		return max(h.age, min(h.shortestGap, longestHabit))
	case h.gaps >= 3*max(1, int(g.reading.partitions)):
		return min(h.shortestGap, longestHabit)
	case g.hadMembers && h.gaps > 0:
		return min(4*h.shortestGap, assumedHabit)
	case g.hadMembers:
		return assumedHabit
	default:
		return assumedJobHabit
	}
}

// comesAndGoes holds for a job that is away between its rounds.
func (h *habit) comesAndGoes() bool { return h.set > 0 || (h.left > 0 && 2*h.left > h.age) }

func (h *habit) noteGap(gap instant) {
	h.gaps++
	if h.gaps == 1 || gap < h.shortestGap {
		h.shortestGap = gap
	}
}

// isRound remembers a long wait if it repeats the one before. Without that, a slow committer
// would page, never be learned, and page for ever.
func (h *habit) isRound(w wait) bool {
	if w.age < shortestRound || w.age > longestHabit+tolerated {
		return false
	}
	if !w.sameAs(h.last) {
		h.before = h.last
		h.last = w
	} else if w.age > h.last.age {
		h.last = w
	}
	if !h.last.repeats(h.before) {
		return false
	}
	h.remember(h.before)
	h.remember(h.last)
	return true
}

func (h *habit) remember(w wait) {
	slot := int64(w.to / habitSlot)
	for stale := max(h.slot, slot-habitSlots) + 1; stale <= slot; stale++ {
		h.slots[stale%habitSlots] = longestTwo{}
	}
	h.slot = max(h.slot, slot)
	newest := &h.slots[h.slot%habitSlots]
	was := *newest
	newest.add(w)
	if *newest == was {
		return
	}

	var hour longestTwo
	for i := range h.slots {
		hour.add(h.slots[i][0])
		hour.add(h.slots[i][1])
	}
	if hour[1].to == 0 {
		return // a quiet hour does not unlearn the habit
	}
	// On a quiet topic, a few waits can all fall well short of the timer that ends them.
	timer := min(h.shortestGap, 4*max(second, hour[0].age))
	h.learned = true
	h.age = min(max(hour[1].age, timer), longestHabit)
	h.left = max(hour[0].left, hour[1].left)
}
