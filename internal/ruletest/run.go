package ruletest

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/human"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/yamldoc"
	"lagwatch/offsets"
)

// A Result is how one test came out.
type Result struct {
	yamldoc.Position          // of the test, or of the step at which it failed
	Name             string   `json:"name"`
	Passed           bool     `json:"passed"`
	At               string   `json:"at,omitempty"`
	Want             []string `json:"want,omitempty"`
	Got              []string `json:"got,omitempty"`
	// How the rules that went wrong stood at that moment, with the signals that they read.
	Verdicts []engine.Verdict   `json:"verdicts,omitempty"`
	Groups   []engine.GroupView `json:"groups,omitempty"`
}

// Run plays each test until its first failure.
func (f *File) Run() ([]Result, error) {
	results := make([]Result, len(f.Tests))
	for i := range f.Tests {
		var err error
		results[i], err = f.run(&f.Tests[i])
		if err != nil {
			return nil, f.doc.Problem(f.doc.Of(&f.Tests[i].Given), "%v", err)
		}
	}
	return results, nil
}

func (f *File) run(t *Test) (Result, error) {
	config := pipeline.Config{Engine: engine.Config{Cluster: cmp.Or(t.Given.Cluster, "test"), Rules: f.rules}}
	if t.Given.Recording == "" {
		loop := pipeline.New(config)
		return f.play(t, simulate(t.Given, loop), loop.Engine())
	}
	file, err := os.Open(f.beside(t.Given.Recording))
	if err != nil {
		return Result{}, fmt.Errorf("%w; give a recording's path from this file", err)
	}
	defer file.Close()
	reader, err := offsets.NewReader(file.Name(), file)
	if err != nil {
		return Result{}, err
	}
	config.Engine.Cluster, config.Engine.Poll = reader.Header().Cluster, reader.Header().Poll
	loop := pipeline.New(config)
	return f.play(t, &playback{reader: reader, loop: loop}, loop.Engine())
}

func (f *File) play(t *Test, s story, e *engine.Engine) (Result, error) {
	for i := range t.Steps {
		step := &t.Steps[i]
		if err := s.runUntil(time.Duration(step.At)); err != nil {
			return Result{}, err
		}
		if step.Expect != nil {
			if got := firing(e, *step.Expect); !matches(*step.Expect, got) {
				r := Result{Position: f.doc.Of(step), Name: t.Name, At: human.Seconds(time.Duration(step.At).Seconds())}
				r.explain(e, *step.Expect, got)
				return r, nil
			}
		}
		if step.Set != nil {
			s.set(step.Set)
		}
	}
	return Result{Position: f.doc.Of(t), Name: t.Name, Passed: true}, nil
}

// firing leaves out LagwatchBlind, which is not among rule_files, unless it is expected.
func firing(e *engine.Engine, want []Expected) []engine.Alert {
	blind := slices.ContainsFunc(want, func(x Expected) bool { return x.Alert == engine.BlindAlert })
	return slices.DeleteFunc(e.Alerts(), func(a engine.Alert) bool {
		return a.State != engine.StateFiring || (a.Labels["alertname"] == engine.BlindAlert && !blind)
	})
}

func (x Expected) fits(a engine.Alert) bool {
	within := func(some, all map[string]string) bool {
		return !slices.ContainsFunc(slices.Collect(maps.Keys(some)), func(name string) bool { return some[name] != all[name] })
	}
	return x.Alert == a.Labels["alertname"] && within(x.Labels, a.Labels) && within(x.Annotations, a.Annotations)
}

// matches pairs each expectation with an alert of its own. A loose one gives way to one that has no other choice.
func matches(want []Expected, got []engine.Alert) bool {
	takenBy := make([]*Expected, len(got))
	var pair func(x *Expected, tried []bool) bool
	pair = func(x *Expected, tried []bool) bool {
		for i, a := range got {
			if !tried[i] && x.fits(a) {
				tried[i] = true
				if takenBy[i] == nil || pair(takenBy[i], tried) {
					takenBy[i] = x
					return true
				}
			}
		}
		return false
	}
	for i := range want {
		if !pair(&want[i], make([]bool, len(got))) {
			return false
		}
	}
	return len(want) == len(got)
}

func (r *Result) explain(e *engine.Engine, want []Expected, got []engine.Alert) {
	const maxGroups = 3
	rulesInDoubt, annotations := map[string]bool{}, map[string]bool{}
	for _, x := range want {
		r.Want = append(r.Want, x.Alert+braced(x.Labels)+braced(x.Annotations))
		rulesInDoubt[x.Alert] = true
		for name := range x.Annotations {
			annotations[name] = true
		}
	}
	for _, a := range got {
		labels, shown := maps.Clone(a.Labels), maps.Clone(a.Annotations)
		delete(labels, "alertname")
		maps.DeleteFunc(shown, func(name, _ string) bool { return !annotations[name] })
		r.Got = append(r.Got, a.Labels["alertname"]+braced(labels)+braced(shown))
		rulesInDoubt[a.Labels["alertname"]] = true
	}
	groups := e.Groups()
	r.Groups = groups[:min(len(groups), maxGroups)]
	for _, g := range r.Groups {
		x, _ := e.Explain(g.Group) // it has just been listed
		r.Verdicts = append(r.Verdicts, slices.DeleteFunc(x.Rules, func(v engine.Verdict) bool { return !rulesInDoubt[v.Rule] })...)
	}
}

func braced(values map[string]string) string {
	if len(values) == 0 {
		return ""
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, name+": "+strconv.Quote(values[name]))
	}
	return " {" + strings.Join(pairs, ", ") + "}"
}
