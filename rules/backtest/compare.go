package backtest

import "slices"

// A Difference is what a change of rules does to the incidents. An old incident and a new one count as the same
// if they have the same receiver and group, and overlap in time.
type Difference struct {
	Added     []*Incident `json:"added"`
	Removed   []*Incident `json:"removed"`
	Changed   []Change    `json:"changed"` // the opening time, the severity or the rules differ
	Unchanged int         `json:"unchanged"`
}

// A Change is one incident under both sets of rules.
type Change struct {
	Old *Incident `json:"old"`
	New *Incident `json:"new"`
}

// Compare returns how a tally differs from an older one. Each old incident is paired with at most one new one.
func (t *Tally) Compare(old *Tally) Difference {
	oldByKey := map[incidentKey][]*Incident{}
	for _, was := range old.incidents {
		oldByKey[was.key] = append(oldByKey[was.key], was)
	}

	d := Difference{Added: []*Incident{}, Removed: []*Incident{}, Changed: []Change{}}
	matched := map[*Incident]bool{}
	for _, in := range t.incidents {
		candidates := oldByKey[in.key]
		i := slices.IndexFunc(candidates, func(was *Incident) bool { return !matched[was] && was.overlaps(in) })
		if i < 0 {
			d.Added = append(d.Added, in)
			continue
		}

		was := candidates[i]
		matched[was] = true
		if was.From.Equal(in.From) && was.Severity == in.Severity && slices.Equal(was.Rules, in.Rules) {
			d.Unchanged++
		} else {
			d.Changed = append(d.Changed, Change{was, in})
		}
	}

	for _, was := range old.incidents {
		if !matched[was] {
			d.Removed = append(d.Removed, was)
		}
	}
	return d
}

func (in *Incident) overlaps(other *Incident) bool {
	return !in.To.Before(other.From) && !other.To.Before(in.From)
}
