package habit

import (
	"slices"
	"time"

	"lagwatch/engine/series"
)

// A scaler that takes longer than this to start a consumer is more likely a timetable.
const slowestWake = 15 * time.Minute

// A plan is what a topic's past runs have in common. At most one of every and wake is set.
type plan struct {
	runs int // that it rests on

	every   time.Duration // from one start to the next
	onClock bool          // that is a whole number of hours, so a late or an extra run does not move the next
	slack   time.Duration // how late a start may be
	absence time.Duration // the longest usual one

	wake time.Duration // it comes on demand, at most this long after the first record

	firstCommit, drain time.Duration // the usual ones
}

// keepsHours tells a service with opening hours, which runs on long after it has caught up, from a job.
func (p *plan) keepsHours() bool { return p.every-p.absence-p.drain > 5*time.Minute }

// leeway gives how much two runs, or two absences, of some length may differ and still be the same routine.
func leeway(length time.Duration) time.Duration {
	return min(15*time.Second+length/10, 30*time.Minute)
}

// A sample is some lengths of time, in order.
type sample []time.Duration

// sampleOf leaves out the lengths that are not known.
func sampleOf(runs []run, length func(i int) time.Duration) (s sample) {
	for i := range runs {
		if d := length(i); d > 0 {
			s = append(s, d)
		}
	}
	slices.Sort(s)
	return s
}

func (s sample) median() time.Duration {
	if len(s) == 0 {
		return 0
	}
	return s[(len(s)-1)/2]
}

// near gives the lengths that are within some distance of the median.
func (s sample) near(distance time.Duration) sample {
	return slices.DeleteFunc(slices.Clone(s), func(d time.Duration) bool { return (d - s.median()).Abs() > distance })
}

func (s sample) longest() time.Duration { return s[len(s)-1] }

// scatter gives the mean distance from the median. The sample must not be empty.
func (s sample) scatter() (sum time.Duration) {
	for _, d := range s {
		sum += (d - s.median()).Abs()
	}
	return sum / time.Duration(len(s))
}

// planOf tries two explanations for when runs start, a timetable and demand, and takes the one that fits more closely.
func planOf(runs []run) plan {
	intervals := sampleOf(runs, func(i int) time.Duration { return runs[i].Start.Sub(runs[max(0, i-1)].Start) })
	absences := sampleOf(runs, func(i int) time.Duration { return runs[i].Absence })
	wakes := sampleOf(runs, func(i int) time.Duration { return runs[i].Wake })

	regular := intervals.near(leeway(intervals.median()))
	usualWakes := wakes.near(2*CaughtUpWithin + wakes.median()/2)
	hasTimetable := len(regular) >= 2 && 2*len(regular) > len(intervals)
	comesOnDemand := len(usualWakes) >= 2 && 4*len(usualWakes) >= 3*len(absences) && usualWakes.longest() <= slowestWake

	p := plan{
		firstCommit: sampleOf(runs, func(i int) time.Duration { return runs[i].FirstCommit }).median(),
		drain:       sampleOf(runs, func(i int) time.Duration { return runs[i].Drain }).median(),
	}
	switch {
	case comesOnDemand && (!hasTimetable || usualWakes.scatter() <= intervals.scatter()+5*time.Second):
		p.runs = len(usualWakes)
		p.wake = usualWakes.longest()
	case hasTimetable:
		p.runs = len(regular) + 1
		p.every = regular.median()
		hours := p.every.Round(time.Hour)
		p.onClock = hours > 0 && (p.every-hours).Abs() <= drift(hours)
		if p.onClock {
			p.every = hours
		}
		p.absence = absences.near(leeway(p.every)).longest()
		p.slack = max(drift(p.absence), regular.longest()-p.every, p.every-regular[0])
	}
	return p
}

// nextStart gives when the members that have just left are due back, and whether the plan has them leave now at all.
// The time is 0 for members that come on demand.
func (s *schedule) nextStart() (due series.Timestamp, expected bool) {
	p := &s.plan
	switch {
	case p.wake > 0:
		return 0, true
	case p.every == 0:
		return 0, false
	case p.onClock:
		phase := s.lastPunctualStart()
		due = phase.Add((s.LeftAt.Sub(phase)/p.every + 1) * p.every)
	default:
		due = s.StartedAt.Add(p.every)
		if due < s.LeftAt {
			due = s.LeftAt.Add(p.absence)
		}
	}

	if leftEarly := due.Sub(s.LeftAt) > p.absence+leeway(p.absence)+p.slack; p.keepsHours() && leftEarly {
		return 0, false
	}
	return max(due, s.endOfBreak(day), s.endOfBreak(7*day)), true
}

// lastPunctualStart gives the newest start that came a whole number of rounds after an earlier one.
func (s *schedule) lastPunctualStart() series.Timestamp {
	const lookBack = 3
	every := s.plan.every
	for i, r := range slices.Backward(s.Runs) {
		for _, earlier := range s.Runs[max(0, i-lookBack):i] {
			since := r.Start.Sub(earlier.Start)
			if rounds := since.Round(every); rounds > 0 && (since-rounds).Abs() <= leeway(every) {
				return r.Start
			}
		}
	}
	return s.StartedAt
}

// endOfBreak gives when this absence will end, if there was a break at this time in each of the last two days or weeks.
// Otherwise it gives 0. One missed round is no habit.
func (s *schedule) endOfBreak(cycle time.Duration) series.Timestamp {
	if 2*s.plan.every > cycle {
		return 0
	}
	end := series.Never
	for _, ago := range []time.Duration{cycle, 2 * cycle} {
		i := slices.IndexFunc(s.Breaks, func(b absence) bool {
			return (s.LeftAt.Sub(b.From) - ago).Abs() <= min(s.plan.every/2, time.Hour)
		})
		if i < 0 {
			return 0
		}
		end = min(end, s.Breaks[i].To.Add(ago))
	}
	return end
}
