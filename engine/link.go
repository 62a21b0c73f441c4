package engine

import (
	"slices"
	"time"

	"lagwatch/engine/diagnose/linking"
	"lagwatch/engine/series"
)

// A Link ties a group's trouble to other groups, or to where it began.
type Link struct {
	Origin   string    `json:"origin"`  // such as "host 192.0.2.7" or "group order-enrich"; empty if none can be named
	Related  []string  `json:"related"` // the other groups that are in the same trouble, sorted; at most 100
	Began    time.Time `json:"began,omitzero"`
	Evidence string    `json:"evidence"`
	Advice   string    `json:"advice"`
}

// link gives nil for a group that has none.
func (g *group) link() *Link {
	shown := g.tie.Shown()
	if shown == nil {
		return nil
	}
	l := &Link{Origin: shown.Origin, Related: []string{}, Evidence: shown.Evidence, Advice: shown.Advice}
	if shown.Began != 0 {
		l.Began = shown.Began.Time()
	}
	for _, name := range shown.Groups {
		if len(l.Related) == maxPlaces {
			break
		}
		if name != g.name {
			l.Related = append(l.Related, name)
		}
	}
	return l
}

func (g *group) origin() string {
	if shown := g.tie.Shown(); shown != nil {
		return shown.Origin
	}
	return ""
}

// linkNews is the part of a link whose change is reported. Among many related groups, one more is no news.
type linkNews struct {
	origin string
	groups int
}

func (g *group) linkNews() linkNews {
	const many = 6
	if shown := g.tie.Shown(); shown != nil {
		return linkNews{shown.Origin, min(len(shown.Groups), many)}
	}
	return linkNews{}
}

// restoreLink keeps the link that people were told, and its onset, which the restart has lost.
func (e *Engine) restoreLink(g *group, l *Link) {
	if l == nil {
		return
	}
	restored := &linking.Link{Origin: l.Origin, Evidence: l.Evidence, Advice: l.Advice}
	restored.Groups = slices.Sorted(slices.Values(append([]string{g.name}, l.Related...)))
	if !l.Began.IsZero() {
		restored.Began = series.TimestampOf(l.Began)
	}
	e.openTrouble(g).Onset = restored.Began
	g.tie.Restore(restored, g.diagnosis.Cause, e.now)
}
