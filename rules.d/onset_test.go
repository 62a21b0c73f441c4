package builtin_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/engine/sim"
	"lagwatch/internal/pipeline"
	"lagwatch/notifiers"
	"lagwatch/notifiers/incident"
	"lagwatch/notifiers/policy"
	"lagwatch/offsets"
	"lagwatch/rules"
	builtin "lagwatch/rules.d"
)

// A downtime is some groups, each with a topic of its own, that lagwatch finds only when it starts.
type downtime struct {
	isPolled    bool          // it finds only the last commits, with no times
	hasNoAnswer bool          // it learns nothing of the records' timestamps
	skew        time.Duration // of those

	groups []*sim.Group
	events []offsets.Event               // that lagwatch has yet to get
	ends   map[time.Time][]offsets.Event // the watermarks of each poll that it missed
	noise  *rand.Rand
	loop   *pipeline.Loop
}

func (d *downtime) now() time.Time { return sim.Epoch.Add(d.groups[0].Now()) }

func (d *downtime) begin(groups int, seed uint64) {
	d.noise = rand.New(rand.NewPCG(seed, 2))
	d.ends = map[time.Time][]offsets.Event{}
	for i := range groups {
		g := sim.New(fmt.Sprint("g", i), d.note)
		g.Noise = d.noise
		g.Repeats = i%2 == 0 || d.isPolled
		g.AddTopic(fmt.Sprint("t", i), 2, 20, 60)
		g.Scale(1)
		d.groups = append(d.groups, g)
	}
	d.run(20 * minute)
}

func (d *downtime) note(step offsets.Step) {
	for _, e := range step.Events {
		e.Polled = d.isPolled
		if e.Kind == offsets.KindWatermarks && d.loop == nil {
			d.ends[step.At] = append(d.ends[step.At], e)
			continue
		}
		if !d.isPolled {
			e.TS = step.At
		}
		d.events = append(d.events, e)
	}
}

// run varies each topic's traffic from minute to minute.
func (d *downtime) run(length time.Duration) {
	for range length / second {
		for _, g := range d.groups {
			if g.Now()%minute == 0 {
				rate := 18 + 4*d.noise.Float64()
				each(g.Partitions, func(p *sim.Partition) { p.Produce = rate })
			}
			g.Run(second)
		}
		if d.loop != nil {
			d.loop.Step(offsets.Step{At: d.now(), Events: d.events})
			d.events = nil
		}
	}
}

// start runs lagwatch for some minutes, and gives the incidents of the groups.
func (d *downtime) start(ruleSet []*rules.Rule) (open []incident.Summary) {
	if d.isPolled {
		d.events = nil
		for _, g := range d.groups {
			g.Emit(g.Membership())
			g.Commit(g.Partitions...)
			g.Flush()
		}
	}
	d.loop = pipeline.New(pipeline.Config{
		Engine:  engine.Config{Cluster: "c", Rules: ruleSet},
		Routing: policy.Routing{Receivers: []string{"pager"}},
		Send:    func(notifiers.Message) {},
	})
	d.events = append(d.events, offsets.Event{Kind: offsets.KindReady})
	startedAt := d.now()
	d.run(10 * second)
	for _, seconds := range []time.Duration{0, 16, 30, 60, 90, 120, 180, 300, 420, 600, 900, 1200, 1800, 2700, 3600, 7200} {
		at := startedAt.Add(-seconds * second)
		for _, e := range d.ends[at] {
			e.Estimated = true
			e.TS = at.Add(d.skew)
			if !d.hasNoAnswer {
				d.events = append(d.events, e)
			}
		}
	}
	d.run(10 * minute)
	d.loop.Update(func(_ *engine.Engine, b *incident.Book) { open = b.Open() })
	d.run(second)
	return slices.DeleteFunc(open, func(in incident.Summary) bool { return in.Groups > 0 })
}

func TestATroubleFromBeforeAStartHasItsTrueOnset(t *testing.T) {
	builtIn, err := builtin.Rules(measure.Catalogue)
	if err != nil {
		t.Fatal(err)
	}
	atOnce, err := rules.Parse("lag.yaml", []byte("rules: [{alert: Lag, expr: lag > 1000}]"), measure.Catalogue)
	if err != nil {
		t.Fatal(err)
	}
	hang := func(d *downtime) {
		for _, g := range d.groups {
			g.Paused = true
		}
	}
	slow := func(d *downtime) {
		for _, g := range d.groups {
			rate := 4 + 8*d.noise.Float64()
			each(g.Partitions, func(p *sim.Partition) { p.Consume = rate })
		}
	}
	hangUnnoticed := func(d *downtime) { // no record comes until later, and none waits until then
		for _, g := range d.groups {
			each(g.Partitions, func(p *sim.Partition) { p.Produce = 0 })
			g.Run(10 * second)
			g.Paused = true
			g.Run(8*minute - 10*second)
		}
	}

	for name, test := range map[string]struct {
		downtime
		rules  []*rules.Rule
		fault  func(*downtime)
		within time.Duration
	}{
		"a hang":                              {downtime{}, builtIn, hang, 15 * second},
		"a hang, with records of no date":     {downtime{hasNoAnswer: true}, builtIn, hang, 15 * second},
		"a hang, with producers an hour late": {downtime{skew: -hour}, builtIn, hang, 15 * second},
		"a hang, found by polling":            {downtime{isPolled: true}, builtIn, hang, 30 * second},
		"a hang, and a rule that fires first": {downtime{}, atOnce, hang, 15 * second},
		"a hang on a quiet topic":             {downtime{}, builtIn, hangUnnoticed, 3 * minute},
		"a slowdown":                          {downtime{}, builtIn, slow, minute},
	} {
		for seed := range *seeds {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				t.Parallel()
				const groups = 20
				d := test.downtime
				d.begin(groups, seed)
				test.fault(&d)
				onset := d.now()
				d.run(12 * minute)
				open := d.start(test.rules)
				if len(open) != groups {
					t.Fatalf("%d incidents are open", len(open))
				}
				for _, in := range open {
					if off := in.OnsetAt.Sub(onset); off.Abs() > test.within {
						t.Errorf("the onset of %s is off by %v", in.Group, off)
					}
					if in.Storm == "" || in.Storm != open[0].Storm {
						t.Errorf("%s, whose onset is off by %v, is not in the one storm", in.Group, in.OnsetAt.Sub(onset))
					}
				}
			})
		}
	}
}
