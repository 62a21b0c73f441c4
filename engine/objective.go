package engine

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"lagwatch/engine/objective"
	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
)

// An Objective is the share of time for which no record is to have waited longer than some time. The zero Objective is none.
type Objective struct {
	Within time.Duration
	Share  float64 // below 1
}

// saveMissesEvery is how much missed time a crash may forget.
const saveMissesEvery = time.Minute

// A budget is a group's account with its objective. If its topics have several, it misses whenever one of them does.
type budget struct {
	objective.Ledger
	former    []objective.Ledger // against other limits that it has had, the latest first
	strictest Objective          // zero while the group has none
	countedAt series.Timestamp   // 0 until the group has been judged
	unsaved   time.Duration      // of the time that it missed
}

// countObjective is called for a group that was just measured. The time since it last was counts as it stands now.
func (e *Engine) countObjective(g *group) {
	var strictest Objective
	missed := false
	for _, s := range g.topics {
		if s.objective == (Objective{}) || s.abandoned {
			continue
		}
		if strictest.Within == 0 || s.objective.Within < strictest.Within {
			strictest.Within = s.objective.Within
		}
		strictest.Share = max(strictest.Share, s.objective.Share)
		missed = missed || s.reading.lagAge > series.Seconds(s.objective.Within+s.declaredDelay)
	}
	if strictest == (Objective{}) {
		if g.budget != nil { // its objective may be back in a moment
			g.budget.strictest = Objective{}
		}
		return
	}
	if g.budget == nil {
		g.budget = &budget{Ledger: objective.Ledger{Within: strictest.Within}}
	}

	b := g.budget
	if b.Within != strictest.Within {
		b.switchTo(strictest.Within)
	}
	b.strictest = strictest
	if elapsed := e.now.Sub(b.countedAt); elapsed <= e.staleAfter { // a longer time is one in which it was not judged
		b.Add(e.now, elapsed, missed)
		if missed {
			b.unsaved += elapsed
		}
	}
	b.countedAt = e.now
	if b.unsaved >= saveMissesEvery || (b.unsaved > 0 && !missed) {
		b.unsaved = 0
		g.habitUnsaved = true
	}
}

// switchTo takes up the ledger for another limit where that was left, or starts one.
func (b *budget) switchTo(within time.Duration) {
	const maxFormer = 3
	all := append([]objective.Ledger{b.Ledger}, b.former...)
	b.Ledger = objective.Ledger{Within: within}
	if i := slices.IndexFunc(all, func(l objective.Ledger) bool { return l.Within == within }); i >= 0 {
		b.Ledger = all[i]
		all = slices.Delete(all, i, i+1)
	}
	b.former = all[:min(len(all), maxFormer)]
}

// objectiveShare gives 0 for a group that has no objective.
func (g *group) objectiveShare() float64 {
	if g.budget == nil {
		return 0
	}
	return g.budget.strictest.Share
}

func (s *subject) budgetLeft() float64 {
	if s.group.objectiveShare() == 0 {
		return nan
	}
	return s.group.budget.BudgetLeft(s.engine.now, s.group.objectiveShare())
}

func (s *subject) burnRate(window float64) float64 {
	if s.group.objectiveShare() == 0 {
		return nan
	}
	return s.group.budget.BurnRate(s.engine.now, series.Duration(window), s.group.objectiveShare())
}

func (s *subject) describeObjective() string {
	left := s.budgetLeft()
	if math.IsNaN(left) {
		return ""
	}
	o := s.group.budget.strictest
	text := fmt.Sprintf("It should be within %s for %s%% of the time, and ",
		human.Seconds(o.Within.Seconds()), strconv.FormatFloat(100*o.Share, 'g', 8, 64))
	if left <= 0 {
		return text + "its budget for 28 days is spent."
	}
	return text + fmt.Sprintf("has %.0f%% of its budget for 28 days left.", math.Floor(100*left))
}

// Objectives says how the groups that have an objective did on the days from one time to another, in no order.
func (e *Engine) Objectives(from, to time.Time) (standings []objective.Standing) {
	for _, g := range e.groups {
		if g.objectiveShare() == 0 {
			continue
		}
		whole := e.groupSubject(g)
		standing := objective.Standing{
			Cluster: e.cluster, Group: g.name, Labels: e.viewWithoutSignals(g).Labels,
			Within: g.budget.Within.Seconds(), Share: g.objectiveShare(), BudgetLeft: whole.budgetLeft(),
		}
		standing.Watched, standing.Missed = g.budget.Between(series.TimestampOf(from), series.TimestampOf(to))
		standings = append(standings, standing)
	}
	return standings
}
