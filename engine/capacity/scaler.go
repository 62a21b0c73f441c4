package capacity

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
)

const (
	// utilisation is how busy the members are meant to be, which leaves room for traffic to rise while others start.
	utilisation = 0.9
	// drainTime is how soon a backlog is meant to be gone.
	drainTime = 3 * time.Minute
	// holdTime is how long fewer members must have been enough before any are taken away.
	holdTime = 5 * time.Minute
	// trialTime is how long added members get to show what they do. The consume rate spans a minute.
	trialTime = 90 * time.Second
	// futileTime is how long no more members are asked for, once more did not help.
	futileTime = time.Hour
)

// LatestWindow is the time over which a surge shows, before the rate of the last minute has caught up with it.
const LatestWindow = 15 * time.Second

// A State is a group as a scaler sees it.
type State struct {
	Now       series.Timestamp
	Load      Load
	Latest    float64 // its traffic over the LatestWindow
	Members   int
	ChangedAt series.Timestamp // when its members last changed

	ConsumeRate float64
	Backlog     float64 // the records on its partitions that are behind; 0 if none is
	HasLag      bool    // some record waits, if only until the next commit
	PerMember   float64 // what a member can do at present; NaN if that has not been measured
	AtLeast     float64 // what a member has been seen to do
	Incurable   string  // its cause, if more members do not cure that
}

// Advice is how many members a group should have.
type Advice struct {
	Members int    `json:"members"`
	Reason  string `json:"reason"`
}

// A Scaler sizes one group by its rates. Its zero value is ready to use, and it learns only when it is asked.
type Scaler struct {
	wanted []want // over the last holdTime, each higher than all later ones

	glimpsed float64 // what a member did under the last backlog; 0 if there has been none

	before      trial // how the group last did under a backlog with fewer members
	ceiling     int   // the members beyond which more did not help
	futileUntil series.Timestamp
}

type want struct {
	members int
	at      series.Timestamp
}

type trial struct {
	members int
	rate    float64
}

// Advise returns an error if it cannot tell.
// It never goes below the group's strength while that is in trouble. It lowers the strength of one that can do with less.
func (s *Scaler) Advise(g State, strength *Strength) (Advice, error) {
	if !strength.isKnown {
		return Advice{}, errors.New("it has had a backlog since before lagwatch saw it, so how many members it had is not known")
	}
	if math.IsNaN(g.Load.Traffic) {
		return Advice{}, errors.New("its traffic is not known yet")
	}
	if len(s.wanted) == 0 || g.Now.Sub(s.wanted[len(s.wanted)-1].at) > holdTime { // nothing is known of what it needed lately
		s.wanted = []want{{members: max(g.Members, strength.Members()), at: g.Now}}
	}
	s.judgeTrial(g)
	g.PerMember = s.perMember(g)
	if before := s.before; before.members > 0 && g.Members > before.members {
		// Added members that only share out the same work make each look slower. That must not call for yet more.
		g.PerMember = series.Max(g.PerMember, before.rate/float64(before.members))
	}
	const surge = 1.5
	isOutrun := g.Latest > g.PerMember*float64(g.Members)
	if isOutrun && g.Latest > surge*g.Load.Traffic && g.Load.Traffic > 0 {
		g.Load = g.Load.Times(g.Latest / g.Load.Traffic)
	}

	advice := size(g)
	if g.Now < s.futileUntil && advice.Members > s.ceiling {
		advice = Advice{s.ceiling, fmt.Sprintf("more than %s did no better, so the limit lies elsewhere, perhaps downstream",
			human.Count(float64(s.ceiling), "member"))}
	}

	if strength.isTroubled && advice.Members < strength.Members() {
		advice = Advice{strength.Members(), fmt.Sprintf("it had %s before its trouble", human.Count(float64(strength.Members()), "member"))}
	}

	s.wanted = slices.DeleteFunc(s.wanted, func(w want) bool { return w.members <= advice.Members || g.Now.Sub(w.at) > holdTime })
	s.wanted = append(s.wanted, want{members: advice.Members, at: g.Now})
	if held := s.wanted[0].members; held > advice.Members {
		advice = Advice{held, fmt.Sprintf("%d would do now, but not yet for %s", advice.Members, human.Seconds(holdTime.Seconds()))}
	}
	strength.members = int32(min(strength.Members(), max(advice.Members, g.Members)))
	return advice, nil
}

// perMember makes do with a backlog that is too short for a measurement, as one is that a scaler ends at once.
func (s *Scaler) perMember(g State) float64 {
	if g.Backlog > 0 && g.Incurable == "" && g.Members > 0 && g.Now.Sub(g.ChangedAt) >= time.Minute {
		s.glimpsed = g.ConsumeRate / float64(g.Load.working(g.Members))
	}
	switch {
	case !math.IsNaN(g.PerMember) || !(s.glimpsed > 0):
		return g.PerMember
	case g.Backlog > 0:
		return s.glimpsed
	default:
		return max(s.glimpsed, g.AtLeast)
	}
}

func size(g State) Advice {
	traffic := human.Rate(g.Load.Traffic)
	present := max(1, g.Members)
	perMember := g.PerMember
	switch {
	case g.Incurable != "" && g.Members > 0:
		return Advice{present, "more members do not cure its cause, " + g.Incurable}
	case g.Load.Traffic == 0 && !g.HasLag:
		return Advice{0, "it has no traffic and no lag"}
	case !(perMember > 0):
		enough, _ := g.Load.MembersFor(g.AtLeast)
		if enough < float64(present) && g.Backlog == 0 {
			return Advice{int(enough), fmt.Sprintf("producers write %s, and a member has kept up with %s", traffic, human.Rate(g.AtLeast))}
		}
		return Advice{present, "its capacity is not known until it has had a backlog"}
	}
	if _, limit := g.Load.MembersFor(perMember); limit == HotKey {
		return Advice{present, "one partition gets more than a member can take, and more members do not cure that"}
	}

	// The backlog counts as traffic that is spread evenly.
	toDrain := g.Backlog / drainTime.Seconds()
	load := g.Load.Times(1 / utilisation)
	load.Traffic += toDrain
	load.Hottest += toDrain / float64(load.Partitions)
	members, limit := load.MembersFor(perMember)
	reason := fmt.Sprintf("producers write %s, and a member can take %s", traffic, human.Rate(perMember))
	if g.Backlog > 0 {
		reason += fmt.Sprintf(", with %s to work off", human.Count(g.Backlog, "record"))
	}
	switch limit {
	case HotKey:
		return Advice{present, reason + "; one partition nearly fills a member, and more members do not cure that"}
	case Partitions:
		return Advice{load.Partitions, reason + "; more members than partitions do nothing"}
	default:
		return Advice{int(members), reason}
	}
}

// judgeTrial compares what the group gets through under a backlog with what it did with fewer members.
func (s *Scaler) judgeTrial(g State) {
	const leastGain = 0.25 // of what the added members should have brought
	if g.Backlog == 0 {
		s.before = trial{}
		s.futileUntil = 0
		return
	}
	if g.Now.Sub(g.ChangedAt) < trialTime || !(g.ConsumeRate > 0) {
		return
	}
	now := trial{members: g.Load.working(g.Members), rate: g.ConsumeRate}
	if before := s.before; before.members > 0 && now.members > before.members {
		expected := float64(now.members)/float64(before.members) - 1
		if now.rate/before.rate-1 < leastGain*expected && now.rate < g.Load.Traffic {
			s.ceiling = before.members
			s.futileUntil = g.Now.Add(futileTime)
		}
	}
	s.before = now
}
