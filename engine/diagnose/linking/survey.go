package linking

import (
	"cmp"
	"slices"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
)

// A Survey is the troubles of a whole cluster at one time, sorted by what they may share.
type Survey struct {
	now      series.Timestamp
	troubles []*Trouble // by onset
	unwell   map[string]*Trouble
	censuses []*Census // one from each replica

	byHost   map[string][]*Trouble
	byBroker map[int32][]*Trouble
	halts    []halt

	onsets, oneHostOnsets, wholeOnsets onsets
	trimmed                            map[*Link]*Link // see withoutRecovered
}

// NewSurvey takes a report from each replica. While a shard moves, two may have the same group, and the first counts.
func NewSurvey(now series.Timestamp, reports ...*Report) *Survey {
	count := 0
	for _, r := range reports {
		count += len(r.Troubles)
	}
	s := &Survey{
		now:      now,
		troubles: make([]*Trouble, 0, count),
		unwell:   make(map[string]*Trouble, count),
		byHost:   map[string][]*Trouble{},
		byBroker: map[int32][]*Trouble{},
		trimmed:  map[*Link]*Link{},
	}
	for _, r := range reports {
		s.censuses = append(s.censuses, &r.Census)
		for _, ended := range r.Ended {
			s.count(ended)
		}
		for _, t := range r.Troubles {
			if t != nil && s.unwell[t.Group] == nil {
				s.unwell[t.Group] = t
				s.troubles = append(s.troubles, t)
				s.count(t.Episode())
			}
		}
	}
	slices.Sort(s.onsets)
	slices.Sort(s.oneHostOnsets)
	slices.Sort(s.wholeOnsets)
	slices.SortFunc(s.troubles, func(a, b *Trouble) int {
		if a.Onset != b.Onset {
			return cmp.Compare(a.Onset, b.Onset)
		}
		return cmp.Compare(a.Group, b.Group)
	})

	for _, t := range s.troubles {
		if side := t.side(); side != diagnose.WholeGroup && side != diagnose.PartOfGroup {
			continue
		}
		if t.Host != "" {
			s.byHost[t.Host] = append(s.byHost[t.Host], t)
		}
		if t.Broker != diagnose.NoLeader {
			s.byBroker[t.Broker] = append(s.byBroker[t.Broker], t)
		}
	}
	s.halts = findHalts(s.troubles)
	return s
}

func (s *Survey) count(e Episode) {
	if e.Onset == 0 {
		return
	}
	s.onsets = append(s.onsets, e.Onset)
	if e.OneHost {
		s.oneHostOnsets = append(s.oneHostOnsets, e.Onset)
	}
	if e.Whole {
		s.wholeOnsets = append(s.wholeOnsets, e.Onset)
	}
}

// BlankCensus has an entry for each place that a link may rest on. The caller fills it in, and puts it in its own report.
func (s *Survey) BlankCensus() Census {
	c := Census{Hosts: map[string]Tally{}, Brokers: map[int32]Tally{}}
	for host, troubles := range s.byHost {
		if slices.ContainsFunc(troubles, keepsUpOffHost) {
			c.Hosts[host] = Tally{}
		}
	}
	for broker, troubles := range s.byBroker {
		if len(troubles) >= fewestOnBroker && slices.ContainsFunc(troubles, keepsUpOffBroker) {
			c.Brokers[broker] = Tally{}
		}
	}
	for _, h := range s.halts {
		c.Records = append(c.Records, RecordTally{Record: h.Record})
	}
	return c
}

// tally adds up one place over the replicas. It is not complete while some replica has yet to count there.
func tally[K comparable](s *Survey, of func(*Census) map[K]Tally, place K) (sum Tally, complete bool) {
	for _, c := range s.censuses {
		part, counted := of(c)[place]
		if !counted {
			return sum, false
		}
		sum.Working += part.Working
		sum.KeepingUp += part.KeepingUp
	}
	return sum, true
}

func hostsOf(c *Census) map[string]Tally { return c.Hosts }

func brokersOf(c *Census) map[int32]Tally { return c.Brokers }

// WellNeighbours counts the other groups on the one host where a group is slow, if all of them keep up there.
// It is 0 if the group has no member elsewhere, since one address for all may be a gateway's.
func (s *Survey) WellNeighbours(t *Trouble) int {
	if t.Host == "" || !t.KeepsUpOffHost {
		return 0
	}
	if tenants, complete := tally(s, hostsOf, t.Host); complete && tenants.KeepingUp == tenants.Working-1 {
		return tenants.KeepingUp
	}
	return 0
}
