package incident

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"lagwatch/engine/alerting"
)

// A member is an incident that can be part of a storm.
type member struct {
	*incident
	mark Mark // as it was before it was mustered
}

// markOf is false for an incident that can be part of no storm.
func markOf(in *incident) (m Mark, isMarked bool) {
	if len(in.firing) == 0 || alerting.IsAboutLagwatch(in.key) || alerting.IsStorm(in.key) {
		return m, false
	}
	if in.isOpen() {
		kind := "cause " + in.cause
		if in.link.Origin != "" {
			kind = "origin " + in.link.Origin
		}
		return Mark{Kind: kind, Onset: in.OnsetAt.Unix(), Storm: in.storm}, true
	}
	lead := in.lead()
	return Mark{Kind: infoKind + lead.Labels["alertname"], Onset: lead.FiredAt.Unix(), Storm: in.storm}, true
}

func (in *incident) lead() (lead *firingAlert) {
	for _, a := range in.firing {
		if lead == nil || a.Severity > lead.Severity {
			lead = a
		}
	}
	return lead
}

// A front is incidents that belong in one storm.
type front struct {
	marks    map[Mark]bool // without their counts
	storms   []string      // in which some of them are
	from, to int64
	count    int
	isInfo   bool
}

// fronts chains the incidents of each kind by their onsets. A chain that is short and has no storm yet is left out, so that an
// incident is never swept up only because it began at the same time. Chains of different kinds that overlap are one front.
func fronts(reports []*Report) (merged []*front) {
	var marks []Mark
	for _, r := range reports {
		marks = append(marks, r.Marks...)
	}
	slices.SortFunc(marks, func(x, y Mark) int { return cmp.Or(cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.Onset, y.Onset)) })

	var chains []*front
	for i, m := range marks {
		gap := stormGap
		if strings.HasPrefix(m.Kind, "origin ") {
			gap = originGap
		}
		if i == 0 || m.Kind != marks[i-1].Kind || m.Onset-marks[i-1].Onset > int64(gap.Seconds()) {
			chains = append(chains, &front{marks: map[Mark]bool{}, from: m.Onset, isInfo: strings.HasPrefix(m.Kind, infoKind)})
		}
		f := chains[len(chains)-1]
		f.to = m.Onset
		f.count += m.Count
		m.Count = 0
		f.marks[m] = true
		if m.Storm != "" {
			f.storms = append(f.storms, m.Storm)
		}
	}
	chains = slices.DeleteFunc(chains, func(f *front) bool { return f.count < stormSize && len(f.storms) == 0 })
	slices.SortStableFunc(chains, func(x, y *front) int { return cmp.Compare(x.from, y.from) })

	last := map[bool]*front{}
	for _, f := range chains {
		if before := last[f.isInfo]; before != nil && f.from-before.to <= int64(stormGap.Seconds()) {
			maps.Copy(before.marks, f.marks)
			before.storms = append(before.storms, f.storms...)
			before.to = max(before.to, f.to)
			before.count = max(before.count, f.count)
		} else {
			last[f.isInfo] = f
			merged = append(merged, f)
		}
	}
	return merged
}
