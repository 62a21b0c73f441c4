package engine

import (
	"slices"

	"lagwatch/engine/alerting"
	"lagwatch/engine/diagnose"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
	"lagwatch/offsets"
)

func (w *worker) judgeDirty(g *model.Group) {
	g.Dirty = false
	g.Resting = false
	switch {
	case g.Deleted:
		return
	case w.isThrottled(g):
		g.Due = w.Cluster.Now.NextSecond()
	default:
		w.judgeGroup(g)
	}
	w.nextDueAt = min(w.nextDueAt, g.Due)
}

// judgeGroup measures a group, diagnoses it, and evaluates its rules.
func (w *worker) judgeGroup(g *model.Group) {
	if g.ShardState() == offsets.Live && w.Memory.Restored[g.Name] != nil {
		w.adoptRestoredAlerts(g)
	}
	if !w.Cluster.CanJudge(g) {
		w.holdGroup(g)
		return
	}

	w.meter.Measure(g)
	if g.Reading.Fresh && !g.IsExempt() {
		w.meter.CountObjective(g)
		g.NoteHighs()
	}
	hadAlerts := g.HasAlerts()
	previousCause := g.Diagnosis.Cause
	if g.IsExempt() {
		w.clearDiagnosis(g)
	} else if g.Reading.Fresh {
		w.diagnose(g)
		w.meter.NoteStrength(g)
		shown := g.Readable()
		g.Past.Chart.Sample(w.Cluster.Now, shown.Lag, shown.ProduceRate, shown.ConsumeRate)
	}

	w.subject.report = nil
	for s := range w.meter.Group(g).Parts() {
		w.judgeSubject(s)
	}
	w.reviewOrphans(w.meter.Group(g))
	w.Memory.FollowStranger(g)
	if hadAlerts || g.HasAlerts() || w.Memory.IsTurnOf(g) { // an alert may rest on something that was only just learned
		w.Memory.SaveIfChanged(g)
	}
	if g.Diagnosis.Cause != previousCause && g.Firing > 0 {
		w.announceChange(g, w.Cluster.Now) // those that have only just fired have the new cause
	}
	if !g.HasAlerts() {
		g.WriteOffs.Clear()
	}
	if !g.IsTold() && g.Diagnosis.Cause == diagnose.None {
		g.Eviction = nil
	}
	w.setTimer(g)
}

func (w *worker) judgeSubject(s measure.Subject) {
	switch {
	case len(s.Rules()) == 0: // as is true of most partitions
	case s.Group != nil && !s.Group.IsAbsent() && (s.Group.IsExempt() || s.IsAbandoned()):
		w.remove(s)
	case !s.Reading().Fresh:
		s.Slate().Hold()
	default:
		w.judge.Evaluate(w.on(s))
	}
}

// diagnose updates the cause of a group that was just measured.
func (w *worker) diagnose(g *model.Group) {
	whole := w.meter.Group(g)
	if !g.Diagnosis.IsUnhealthy(whole.Symptoms()) {
		// After a restart, a group can look healthy only because the true age of its records is not known yet.
		if !g.Diagnosis.IsRestored() || !whole.PredatesHistory() {
			w.clearDiagnosis(g)
		}
		return
	}
	if !g.Diagnosis.IsDue(w.Cluster.Now) {
		return
	}

	evidence, places := w.meter.GatherEvidence(g, w.Fleet.PeerStands)
	evidence.NeedsTrace = w.Fleet.NeedsTrace(g)
	verdict := g.Diagnosis.Update(evidence)
	w.Fleet.NoteVerdict(g, verdict, places)
	if verdict.Located {
		located := g.Places.Open()
		*located = slices.Delete(*located, 0, len(*located))
		for _, i := range verdict.Partitions[:min(len(verdict.Partitions), model.MaxPlaces)] {
			*located = append(*located, places[i])
		}
	}
}

func (e *Engine) clearDiagnosis(g *model.Group) {
	g.Diagnosis = diagnose.Diagnosis{}
	g.Places.Clear()
	g.Capacity.Recover()
	e.Fleet.EndTrouble(g)
}

// announceChange reports each of a group's firing alerts as changed, except those that fired at some time.
func (w *worker) announceChange(g *model.Group, except series.Timestamp) {
	whole := w.meter.Group(g)
	report := w.Report(whole)
	for s, a := range whole.Alerts() {
		if a.IsFiring() && a.FiredAt != except {
			w.judge.Emit(alerting.Transition{Kind: alerting.Changed, Alert: report.Alert(s, a)})
		}
	}
}

// holdGroup keeps a group's alerts as they are, while its commits cannot be trusted.
func (w *worker) holdGroup(g *model.Group) {
	g.Due = series.Never
	if g.Shard.GraceEndsAt > w.Cluster.Now {
		g.Due = g.Shard.GraceEndsAt.CeilSecond()
	}
	if g.Reading.At == 0 && g.Firing == 0 {
		return // it has never been judged, as is true of every group while lagwatch starts
	}
	for s := range w.meter.Group(g).Parts() {
		s.Slate().Hold()
	}
}
