package linking

import (
	"fmt"
	"math"
	"slices"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
)

const (
	// Groups that share nothing visible must slow within this time of each other, and be at least so many.
	togetherWithin = 15 * time.Second
	fewestTogether = 3
	// An onset that is known less well than this coincides with too much to be evidence.
	longestSlack = 40 * time.Second
	// byChance is how often a link may be drawn from mere coincidence. A fleet has hundreds of troubles a day.
	byChance = 1e-4
	// How often troubles begin is measured over these times around a run of them.
	shortStretch, longStretch = time.Minute, 10 * time.Minute
	// showsAfter is about how long a trouble takes to be noticed, so that the latest onsets are still missing.
	showsAfter = 25 * time.Second
)

func isTimed(t *Trouble) bool { return t.Onset != 0 && t.Slack <= longestSlack }

// coinciding splits troubles that are sorted by onset into runs of at least two that began within a time of each other.
// The longest run is taken first, so that a trouble just before it does not cut it in two.
func coinciding(troubles []*Trouble, within time.Duration) [][]*Trouble {
	var from, to, first int
	for last, t := range troubles {
		for t.Onset.Sub(troubles[first].Onset) > within+max(t.Slack, troubles[first].Slack) {
			first++
		}
		if last+1-first > to-from {
			from, to = first, last+1
		}
	}
	if to-from < 2 {
		return nil
	}
	return slices.Concat(coinciding(troubles[:from], within), [][]*Trouble{troubles[from:to]}, coinciding(troubles[to:], within))
}

func timed(troubles []*Trouble) []*Trouble {
	return slices.DeleteFunc(slices.Clone(troubles), func(t *Trouble) bool { return !isTimed(t) })
}

// spread gives the time within which some troubles began. It is never less than their onsets can show.
func spread(troubles []*Trouble) time.Duration {
	between := troubles[len(troubles)-1].Onset.Sub(troubles[0].Onset)
	return max(between, 10*time.Second).Round(time.Second)
}

// onsets are sorted.
type onsets []series.Timestamp

func (o onsets) between(from, to series.Timestamp) int {
	first, _ := slices.BinarySearch(o, from)
	end, _ := slices.BinarySearch(o, to)
	return end - first
}

// expectedBeside gives how many troubles would begin by chance in the time that a run took. It goes by those that began
// within some stretch of the run, or in the stretch after it if that was busier. One trouble shows no rate, and is not counted.
func (o onsets) expectedBeside(run []*Trouble, stretch time.Duration, now series.Timestamp) float64 {
	first, last := run[0].Onset, run[len(run)-1].Onset+1
	seenAfter := min(stretch, max(now.Sub(last)-showsAfter, showsAfter))
	before, after := o.between(first.Add(-stretch), first), o.between(last, last.Add(stretch))
	perSecond := max(0, float64(before+after-1)/(stretch+seenAfter).Seconds(), float64(after-1)/seenAfter.Seconds())
	return perSecond * spread(run).Seconds()
}

// expectedSlowdowns goes by the rate of such slowdowns. But a bad day shows sooner in troubles of all kinds.
func (s *Survey) expectedSlowdowns(run []*Trouble) float64 {
	meanwhile := s.onsets.between(run[0].Onset, run[len(run)-1].Onset+1) - len(run)
	return max(
		s.wholeOnsets.expectedBeside(run, longStretch, s.now),
		s.onsets.expectedBeside(run, shortStretch, s.now),
		float64(meanwhile-1),
	)
}

// isBeyondChance reports whether a trouble would hardly ever have so many companions, where some are expected.
func isBeyondChance(companions int, expected float64) bool {
	if float64(companions) <= expected {
		return false
	}
	// This bounds the tail of Poisson's distribution by its first term and a geometric series.
	k := float64(companions)
	logFactorial, _ := math.Lgamma(k + 1)
	firstTerm := math.Exp(k*math.Log(expected) - expected - logFactorial)
	return firstTerm/(1-expected/(k+1)) < byChance
}

// slowdownsTogether relates whole groups that slowed at once, more of them than chance would bring together.
func (s *Survey) slowdownsTogether(unexplained []*Trouble) (found []*candidate) {
	slowed := slices.DeleteFunc(unexplained, func(t *Trouble) bool { return !isTimed(t) || t.side() != diagnose.WholeGroup })
	for _, run := range coinciding(slowed, togetherWithin) {
		if len(run) < fewestTogether || !isBeyondChance(len(run)-1, s.expectedSlowdowns(run)) {
			continue
		}
		c := &candidate{Link: new(Link), troubles: run}
		c.Evidence = fmt.Sprintf("%s slowed within about %s of each other, and no one host, topic or broker explains that.",
			c.count(), human.Seconds(spread(run).Seconds()))
		c.Advice = LookForDependency
		found = append(found, c)
	}
	return found
}
