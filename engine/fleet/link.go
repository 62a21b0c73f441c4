package fleet

import (
	"slices"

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
	for _, name := range shown.Groups {
		if len(l.Related) == model.MaxPlaces {
			break
		}
		if name != g.Name {
			l.Related = append(l.Related, name)
		}
	}
	return l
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
