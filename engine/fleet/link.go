package fleet

import (
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/diagnose/linking"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
)

// LinkOf gives a group's link as people are told it, or nil if it has none.
func LinkOf(g *model.Group) *alerting.Link {
	shown := g.Link.Shown()
	if shown == nil {
		return nil
	}
	l := &alerting.Link{Origin: shown.Origin, Related: []string{}, Evidence: shown.Evidence, Advice: shown.Advice}
	if shown.Began != 0 {
		l.Began = shown.Began.Time()
	}
	if related := relatedTo(g.Name, shown.Groups); len(related) > 0 {
		l.Related = related
	}
	return l
}

// relatedTo gives the first of a trouble's groups, without one. Most groups of a large trouble share the list.
func relatedTo(group string, all []string) []string {
	const longestList = 8 << 10 // bytes
	related := all[:min(len(all), model.MaxPlaces+1)]
	if i, found := slices.BinarySearch(related, group); found {
		related = slices.Concat(related[:i], related[i+1:])
	}
	size := 0
	for i, name := range related {
		size += len(name) + 1
		if i == model.MaxPlaces || size > longestList {
			return slices.Clip(related[:i])
		}
	}
	return slices.Clip(related)
}

// HasCompany reports whether at least so many groups, on any replica, are unwell from the same cause as one is, and
// since about the same time. That one counts among them.
func (f *Fleet) HasCompany(group string, count int, within time.Duration) bool {
	g := f.cluster.Groups[group]
	if g == nil || g.Link.Unwell == nil || g.Link.Unwell.Onset == 0 {
		return false
	}
	cause := g.Diagnosis.Cause.String()
	for _, r := range append([]*linking.Report{f.Report()}, f.peers...) {
		for _, t := range r.Troubles {
			if t != nil && t.Cause == cause && t.Onset.Sub(g.Link.Unwell.Onset).Abs() <= within {
				count--
			}
			if count <= 0 {
				return true
			}
		}
	}
	return false
}

// linkNews is the part of a link whose change is reported. Among many related groups, one more is no news.
type linkNews struct {
	origin string
	groups int
}

func newsOf(g *model.Group) linkNews {
	const many = 6
	if shown := g.Link.Shown(); shown != nil {
		return linkNews{shown.Origin, min(len(shown.Groups), many)}
	}
	return linkNews{}
}

// RestoreLink keeps the link that people were told, and its onset, which the restart has lost.
func (f *Fleet) RestoreLink(g *model.Group, l *alerting.Link) {
	if l == nil {
		return
	}
	restored := &linking.Link{Origin: l.Origin, Evidence: l.Evidence, Advice: l.Advice}
	restored.Groups = slices.Sorted(slices.Values(append([]string{g.Name}, l.Related...)))
	if !l.Began.IsZero() {
		restored.Began = series.TimestampOf(l.Began)
	}
	f.openTrouble(g).Onset = restored.Began
	g.Link.Restore(restored, g.Diagnosis.Cause, f.cluster.Now)
}
