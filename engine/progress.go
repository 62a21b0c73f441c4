package engine

// What a commit teaches: the group's habit, when its backlog began, and its stops and starts.

const (
	// A commit that leaves nothing older than this has caught up.
	caughtUpWithin = 10 * second
	// Without watermarks, a commit of this many records is taken to have had some waiting all along.
	busyCommit = 10
	// Some clients commit several times in a burst, which says nothing of their rhythm.
	burst = second / 20
)

// A backlog runs from a commit that has not caught up until one that has.
type backlog struct {
	wait             // from is 0 while there is none
	stall    instant // about the longest that it stood still before any of its last few advances
	lastLeft instant // the age of what the last one left
	grew     bool    // it was a slow climb, and not one long wait
	brisk    uint8   // advances in a row at the group's usual rhythm
}

// noteCommit comes before the position takes the commit.
func (e *Engine) noteCommit(g *group, p *position, offset int64, at instant) {
	advance := int64(0)
	if p.placed() {
		advance = offset - p.offset
	}
	if gap := at - p.recent[0]; p.recent[0] != 0 && gap >= burst {
		g.habit.noteGap(gap)
	}
	g.workerOf(p).noteCommit(g, p, max(0, advance), at)
	switch {
	case advance > 0:
		e.noteAdvance(g, p, offset, at)
		g.advancedAt = max(g.advancedAt, at)
	case advance < 0:
		p.backlog = backlog{}
		if p.log.goesBackFar(p.offset, offset, at) {
			p.rewoundFrom = min(p.offset, p.log.end)
			g.diagnosedAt = 0
		}
	}
}

func (e *Engine) noteAdvance(g *group, p *position, offset int64, at instant) {
	l := p.log
	w := wait{to: at, age: l.waited(p.offset, at), left: l.waited(offset, at)}
	if watched := l.known() && l.ends[0].at <= p.advancedAt && at < e.staleAt(l); !watched {
		if offset-p.offset >= busyCommit && p.recent[0] != 0 {
			w.age = max(w.age, at-p.recent[0])
		} else if w.age == 0 {
			return
		}
	}
	stall := max(0, min(w.age, at-p.advancedAt))
	w.from = at - w.age
	g.stops.note(g, p, stall, at)

	b := &p.backlog
	// A checkpoint is committed when it completes, so each leaves about the same behind it.
	checkpoint := w.left <= stall/4 && max(w.left-b.lastLeft, b.lastLeft-w.left) <= 5*second+w.left/10
	caughtUp := w.left <= caughtUpWithin || checkpoint
	b.lastLeft = w.left
	if away := g.emptiedAt >= w.from-caughtUpWithin && stall >= shortestRound; away {
		w.left = w.age // a job's first commit of a round may leave any part of it
	}
	switch {
	case caughtUp && (b.from == 0 || (checkpoint && b.lastLeft > caughtUpWithin)):
		g.learn(w, stall)
		*b = backlog{lastLeft: b.lastLeft}
	case caughtUp:
		b.to = at
		if !b.grew {
			g.habit.isRound(b.wait)
		}
		*b = backlog{lastLeft: b.lastLeft}
	default:
		if b.from == 0 {
			b.wait = w
		}
		b.stall = max(stall, b.stall*7/8)
		b.grew = b.grew || w.age > b.age+max(caughtUpWithin, b.age/5)
		if !g.habit.learned && stall <= g.interval() { // it may never catch up, yet it has a rhythm
			g.habit.remember(wait{from: at - stall, to: at, age: stall})
		}
	}
}

// learn takes a wait that one commit ended.
func (g *group) learn(w wait, stall instant) {
	if g.habit.isRound(w) || w.age > g.interval()+tolerated {
		return
	}
	// What a short wait leaves is the start of falling behind, and no part of the habit.
	w.left = min(w.left, stall/4)
	w.from = w.to - stall - w.left
	w.age = min(w.age, stall+w.left)
	g.habit.remember(w)
}

// stops counts the times that a whole group stood still, and then ran at its usual rhythm
// again. A slow Java consumer stands still too, but commits only once before it does so again.
type stops struct {
	length    instant    // of the last, until the group runs again; else 0
	longest   instant    // of the last two that it ran again after
	restarted [2]instant // when those ended, the later first
}

func (g *group) shortestStop() instant { return max(20*second, 2*g.interval()) }

func (s *stops) note(g *group, p *position, stall, at instant) {
	if length := min(stall, at-g.advancedAt); length >= g.shortestStop() {
		s.length = length
	}
	if stall > g.interval()*3/2+2*second {
		p.backlog.brisk = 0
	} else if p.backlog.brisk = min(p.backlog.brisk+1, 2); p.backlog.brisk == 2 && s.length > 0 {
		s.longest = max(s.length, s.longest/2)
		s.length = 0
		s.restarted = [2]instant{at, s.restarted[0]}
	}
}
