package engine

import (
	"encoding/json"
	"hash/crc32"
	"maps"
	"slices"
	"time"

	"lagwatch/engine/capacity"
	"lagwatch/engine/objective"
	"lagwatch/engine/series"
	"lagwatch/offsets"
)

// savePastEvery is how often what changes slowly is saved with a group's habit. Each group has a minute of its own for it.
const savePastEvery = 3 * time.Hour

// A Sample is one group over one minute: the most lag and time behind that it had, and its rates at the end.
type Sample struct {
	Group                                 string
	Lag, Behind, ProduceRate, ConsumeRate float32
}

// A Minute has a sample of each group that was judged in it, in no order.
type Minute struct {
	From    time.Time
	Samples []Sample

	KafkaTime time.Time // of the newest commit, by its broker's clock; zero if that is not known
}

// TakeMinute gives the minute that has ended since it was last called, if one has.
func (e *Engine) TakeMinute() (minute Minute, ended bool) {
	minute, e.minute = e.minute, Minute{}
	return minute, !minute.From.IsZero()
}

// highs are the most that a group has had in the present minute.
type highs struct {
	lag, behind float32
	judged      bool
}

// noteHighs is called for a group that was just measured.
func (g *group) noteHighs() {
	g.highs = highs{lag: max(g.highs.lag, float32(g.reading.lag)), behind: max(g.highs.behind, float32(g.reading.behind)), judged: true}
}

// endMinute is called before a step's events, so that they count towards the next minute.
func (e *Engine) endMinute(previous series.Timestamp) {
	slot := previous.Slot(time.Minute)
	if slot == e.now.Slot(time.Minute) || previous == 0 {
		return
	}
	e.sample(slot, func(string) bool { return true })
	for _, g := range e.listed {
		if g.highs.judged {
			g.highs = highs{}
			e.learnFromMinute(g, previous)
		}
	}
}

// SampleEarly makes TakeMinute give the present minute of some groups, as before they move or lagwatch stops.
func (e *Engine) SampleEarly(wanted func(group string) bool) {
	if e.now != 0 {
		e.sample(e.now.Slot(time.Minute), wanted)
	}
}

func (e *Engine) sample(slot int64, wanted func(group string) bool) {
	e.minute = Minute{From: series.SlotStart(slot, time.Minute).Time(), Samples: make([]Sample, 0, len(e.groups)), KafkaTime: e.kafkaTime}
	for _, g := range e.listed {
		if r := &g.reading; g.highs.judged && wanted(g.name) {
			e.minute.Samples = append(e.minute.Samples, Sample{
				Group: g.name, Lag: g.highs.lag, Behind: g.highs.behind, ProduceRate: float32(r.produceRate), ConsumeRate: float32(r.consumeRate),
			})
		}
	}
}

func (e *Engine) learnFromMinute(g *group, at series.Timestamp) {
	whole := e.groupSubject(g)
	g.weeks = slices.DeleteFunc(g.weeks, func(w signalWeeks) bool { return !w.isAskedFor && w.IsOver(at) })
	for i := range g.weeks {
		if w := &g.weeks[i]; w.isAskedFor {
			w.Sample(at, whole.Number(w.signal))
		}
	}
	hasNewPeak := g.gauge.NoteLoad(e.load(g), at)
	g.gauge.NoteBusiest(e.busiestRate(g), at)

	const minutes = int64(savePastEvery / time.Minute)
	if hasNewPeak || at.Slot(time.Minute)%minutes == int64(crc32.ChecksumIEEE([]byte(g.name)))%minutes {
		g.habitUnsaved = true
	}
}

// signalWeeks is the past of one signal, for usual(signal).
type signalWeeks struct {
	signal     int
	isAskedFor bool
	series.Weeks
}

// keepWeeks has a group sample its usual traffic always, and its other signals while a rule asks for them.
// What it has of the others stays until it is too old, since the rule may come back.
func (g *group) keepWeeks() {
	var kept []signalWeeks
	for i := range signalList {
		asksForIt := func(r *rule) bool { return r.ReadsUsual(i) }
		weeks := signalWeeks{signal: i}
		weeks.isAskedFor = signalList[i].HasUsual && (signalList[i].Name == "produce_rate" || slices.ContainsFunc(g.rules, asksForIt))
		if known := g.weeksOf(i); known != nil {
			weeks.Weeks = *known
		}
		if weeks.isAskedFor || len(weeks.Codes) > 0 {
			kept = append(kept, weeks)
		}
	}
	g.weeks = kept
}

func (g *group) weeksOf(signal int) *series.Weeks {
	for i := range g.weeks {
		if g.weeks[i].signal == signal {
			return &g.weeks[i].Weeks
		}
	}
	return nil
}

func (s *subject) usual(signal int) float64 {
	if weeks := s.group.weeksOf(signal); weeks != nil {
		return weeks.Usual(s.engine.now)
	}
	return nan
}

// storedPast is the JSON in [Habit.Past].
type storedPast struct {
	Usual     map[string]*series.Weeks `json:"usual,omitempty"` // by signal
	Capacity  *capacity.Gauge          `json:"capacity,omitempty"`
	Objective *objective.Ledger        `json:"objective,omitempty"`

	FormerObjectives []objective.Ledger `json:"former_objectives,omitempty"`
	Members          *int               `json:"members,omitempty"` // when it was last well
}

func (g *group) savePast() string {
	past := storedPast{Usual: map[string]*series.Weeks{}}
	for i := range g.weeks {
		if w := &g.weeks[i]; len(w.Codes) > 0 {
			past.Usual[signalList[w.signal].Name] = &w.Weeks
		}
	}
	if g.gauge.Measured.Rate > 0 || g.gauge.Sustained.Rate > 0 || len(g.gauge.Peaks) > 0 {
		past.Capacity = &g.gauge
	}
	if g.budget != nil {
		past.Objective = &g.budget.Ledger
		past.FormerObjectives = g.budget.former
	}
	if g.strength.IsWorthStoring() {
		past.Members = new(g.strength.Members())
	}
	if len(past.Usual) == 0 && past.Capacity == nil && past.Objective == nil && past.Members == nil {
		return ""
	}
	encoded, _ := json.Marshal(past) // its numbers are all finite, so this cannot fail
	return string(encoded)
}

func (g *group) restorePast(stored string, now series.Timestamp) {
	past := storedPast{Capacity: &g.gauge}
	if stored == "" || json.Unmarshal([]byte(stored), &past) != nil { // what cannot be read is learned again
		return
	}
	for i := range signalList {
		if weeks := past.Usual[signalList[i].Name]; weeks != nil {
			g.weeks = append(g.weeks, signalWeeks{signal: i, Weeks: *weeks})
		}
	}
	if past.Members != nil {
		g.strength.Restore(*past.Members, now)
	}
	if past.Objective != nil {
		g.budget = &budget{Ledger: *past.Objective, former: past.FormerObjectives}
	}
}

// SaveHabits makes the next TakeHabits give the present habit of each of some groups, as before they move or lagwatch stops.
func (e *Engine) SaveHabits(wanted func(group string) bool) {
	for _, g := range e.listed {
		if g.reading.at != 0 && wanted(g.name) { // one that has never been judged has learned nothing new
			g.habitUnsaved = true
			e.noteHabitIfChanged(g)
		}
	}
}

// HabitEvents gives what the engine has learned or was given of each group, for a recording to begin with.
func (e *Engine) HabitEvents() (events []offsets.Event) {
	habits := map[string]Habit{}
	for name, g := range e.groups {
		g.habitUnsaved = true // since saveHabit marks each topic's habit as saved
		habits[name] = g.saveHabit()
	}
	for name, r := range e.restored {
		habits[name] = r.habit
	}
	for _, name := range slices.Sorted(maps.Keys(habits)) {
		if habits[name] != (Habit{}) {
			encoded, _ := json.Marshal(habits[name]) // a habit is numbers, and JSON that the engine made
			events = append(events, offsets.Event{Kind: offsets.KindHabit, Group: name, Habit: string(encoded)})
		}
	}
	return events
}

// applyHabit is for a replay. It ignores the habit of a group that it knows already.
func (e *Engine) applyHabit(event *offsets.Event) {
	var h Habit
	if e.groups[event.Group] == nil && len(e.restored) < maxGroups && json.Unmarshal([]byte(event.Habit), &h) == nil {
		e.restored[event.Group] = &restored{habit: h}
	}
}

// A Recollection is what an incident's timeline needs of a group, besides its alerts.
type Recollection struct {
	Onset      time.Time   // when its present trouble began; zero if it has none, or that is not known
	Rebalances []time.Time // of the last hour
}

// Recollect gives the zero Recollection if there is no such group.
func (e *Engine) Recollect(name string) (r Recollection) {
	g := e.groups[name]
	if g == nil {
		return r
	}
	if g.trouble != nil && g.trouble.Onset != 0 {
		r.Onset = g.trouble.Onset.Time()
	}
	for _, at := range g.rebalances.within(rebalanceMemory, e.now) {
		r.Rebalances = append(r.Rebalances, at.Time())
	}
	return r
}
