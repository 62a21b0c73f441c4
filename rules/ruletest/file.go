// Package ruletest runs the rule tests in *_test.yaml files, for "lagwatch test".
//
// A test feeds the real engine from a simulated consumer group or from a recording. At given times it changes the
// simulation, or checks which alerts are firing. [Load] reads and checks a file, and [File.Run] runs its tests.
package ruletest

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/internal/text/input"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/rules"
	builtin "lagwatch/rules.d"
)

const (
	maxPartitions = 1000
	maxMembers    = 1000
	// maxWork limits a test's partitions times its simulation ticks, so that it runs for about a minute at most.
	maxWork = 50_000_000
	maxTime = 7 * 24 * time.Hour
)

// A File is one *_test.yaml file: some tests, and the rules that they test.
type File struct {
	RuleFiles    []string `yaml:"rule_files" jsonschema_description:"files or folders, relative to this file"`
	BuiltinRules bool     `yaml:"builtin_rules" jsonschema_description:"test the built-in rules too"`
	Tests        []Test   `yaml:"tests" jsonschema:"required"`

	doc   *yamldoc.Document
	rules []*rules.Rule
}

// A Test is one scenario, and the alerts that are expected along the way.
type Test struct {
	Name  string `yaml:"name" jsonschema:"required"`
	Given Given  `yaml:"given"`
	Steps []Step `yaml:"steps" jsonschema:"required"`
}

// Given is how a test starts: with one simulated group on one topic, or with a recording.
type Given struct {
	Recording string `yaml:"recording" jsonschema_description:"a file, in place of all the rest"`

	Cluster     string            `yaml:"cluster" jsonschema_description:"by default test"`
	Group       string            `yaml:"group" jsonschema_description:"by default group"`
	Topic       string            `yaml:"topic" jsonschema_description:"by default topic"`
	Partitions  *int              `yaml:"partitions" jsonschema_description:"by default 1"`
	Members     *int              `yaml:"members" jsonschema_description:"by default 1"`
	Produce     *float64          `yaml:"produce" jsonschema_description:"records a second for each partition; by default 100"`
	Consume     *float64          `yaml:"consume" jsonschema_description:"the capacity for each partition; by default three times produce"`
	CommitEvery *yamldoc.Duration `yaml:"commit_every" jsonschema_description:"by default 5s"`
	Outsider    bool              `yaml:"outsider" jsonschema_description:"it assigns its own partitions and never joins, as Flink does"`
	Twin        string            `yaml:"twin" jsonschema_description:"the id of a second group, which does all that this one does"`
	Required    string            `yaml:"required" jsonschema_description:"the id of a group that must exist, as by an override"`
	Polls       bool              `yaml:"polls" jsonschema_description:"it commits only between polls of 500 records, as Java's consumer does"`
	MaxPoll     yamldoc.Duration  `yaml:"max_poll_interval" jsonschema_description:"by default 5m"`
	Hold        yamldoc.Duration  `yaml:"hold" jsonschema_description:"it takes no record that is younger, as on a retry topic"`

	Objective struct {
		Within yamldoc.Duration `yaml:"within" jsonschema:"required"`
		Share  yamldoc.Share    `yaml:"share" jsonschema:"required"`
	} `yaml:"objective" jsonschema_description:"as in an override"`
}

// A Step happens at a time since the test's start. Expect is checked before Set is applied.
type Step struct {
	At     yamldoc.Duration `yaml:"at" jsonschema:"required"`
	Set    *Set             `yaml:"set"`
	Expect *[]Expected      `yaml:"expect" jsonschema_description:"exactly the alerts that fire"`
}

// A Set changes the simulation. The settings for partitions apply to all of them, unless Partition or Member
// selects some.
type Set struct {
	Partition []int `yaml:"partition"`
	Member    *int  `yaml:"member" jsonschema_description:"picks its partitions; members count from 0"`

	Produce     *float64          `yaml:"produce"`
	Consume     *float64          `yaml:"consume"`
	Burst       int64             `yaml:"burst" jsonschema_description:"writes this many records at once"`
	Marker      bool              `yaml:"marker" jsonschema_description:"writes a transaction marker, which lagwatch must take on trust"`
	Offset      *int64            `yaml:"offset" jsonschema_description:"resets the group to this offset"`
	Retention   *yamldoc.Duration `yaml:"retention" jsonschema_description:"deletes records older than this from now on"`
	Transaction *bool             `yaml:"open_transaction"`

	DeadLetters *float64          `yaml:"dead_letters" jsonschema_description:"the share of its traffic that is also written to TOPIC-dlt"`
	Members     *int              `yaml:"members"`
	Rebalance   bool              `yaml:"rebalance" jsonschema_description:"throws a member out, and lets a new one join"`
	Unsubscribe bool              `yaml:"unsubscribe" jsonschema_description:"the members turn to another topic"`
	CommitEvery *yamldoc.Duration `yaml:"commit_every"`
	Paused      *bool             `yaml:"paused" jsonschema_description:"nothing is consumed or committed"`
	CutOff      *bool             `yaml:"cut_off" jsonschema_description:"lagwatch hears nothing"`
}

// Expected describes an alert that should be firing. The alert may have further labels and annotations.
type Expected struct {
	Alert       string            `yaml:"alert" jsonschema:"required"`
	Labels      map[string]string `yaml:"labels"`
	Annotations map[string]string `yaml:"annotations"`
}

// Load reads a file of tests and its rules, and reports all their mistakes.
func Load(path string) (*File, error) {
	data, err := input.Read(path)
	if err != nil {
		return nil, input.WithCure(err, "give a *_test.yaml file, or a folder of them")
	}

	f := &File{doc: &yamldoc.Document{Name: path}}
	for _, root := range f.doc.Roots(data) {
		if !yamldoc.IsNull(root) {
			f.doc.Decode(root, "a test file", f)
			if f.RuleFiles == nil && !f.BuiltinRules && f.doc.Mistakes() == 0 {
				f.fail(f, "a test file needs rule_files, or builtin_rules: true")
			}
		}
	}

	for i := range f.RuleFiles {
		f.RuleFiles[i] = f.resolvePath(f.RuleFiles[i])
	}
	f.rules, err = f.loadRules()
	if err == nil && f.doc.Mistakes() == 0 {
		for i := range f.Tests {
			f.check(&f.Tests[i])
		}
	}
	return f, errors.Join(f.doc.Err(), err)
}

func (f *File) loadRules() ([]*rules.Rule, error) {
	own, err := rules.Load(f.RuleFiles, measure.Catalogue)
	if err != nil || !f.BuiltinRules {
		return own, err
	}
	shipped, err := builtin.Rules(measure.Catalogue)
	return rules.Merge(shipped, own), err
}

// resolvePath takes a relative path to start from the test file's folder.
func (f *File) resolvePath(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.doc.Name), path)
}

func (f *File) fail(at any, format string, args ...any) { f.doc.FailAt(f.doc.Of(at), format, args...) }

func valueOr[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}

func (f *File) check(t *Test) {
	g := &t.Given
	partitions := valueOr(g.Partitions, 1)
	members := valueOr(g.Members, 1)
	if g.Recording != "" && *g != (Given{Recording: g.Recording}) {
		f.fail(g, "give either a recording or a group to simulate, not both")
	}
	if (g.Objective.Within == 0) != (g.Objective.Share == 0) {
		f.fail(g, "an objective needs both within and share")
	}
	if partitions < 1 || partitions > maxPartitions || members > maxMembers {
		f.fail(g, "a story has from 1 to %d partitions, and up to %d members", maxPartitions, maxMembers)
	}

	shortestTick := f.checkCommitEvery(g.CommitEvery)
	var last yamldoc.Duration
	for i := range t.Steps {
		step := &t.Steps[i]
		if step.At < last || time.Duration(step.At) > maxTime {
			f.fail(&step.At, "steps must be in order of time, and within 7d of the start")
		}
		last = step.At
		if step.Set != nil {
			members = f.checkSet(step.Set, g, partitions, members)
			shortestTick = min(shortestTick, f.checkCommitEvery(step.Set.CommitEvery))
		}
		f.checkExpected(valueOr(step.Expect, nil))
	}

	if !slices.ContainsFunc(t.Steps, func(s Step) bool { return s.Expect != nil }) {
		f.fail(t, `the test expects nothing; add a step with expect, which is [] where nothing should fire`)
	}
	ticks := int64(time.Duration(last) / shortestTick)
	if g.Recording == "" && ticks*int64(partitions) > maxWork {
		f.fail(t, "the story is too long for so many partitions and commits; shorten it, or use fewer")
	}
}

// checkCommitEvery checks a commit interval, which may be absent. It returns how far the simulation then advances
// at a time: by that interval, or by a second if that is shorter.
func (f *File) checkCommitEvery(every *yamldoc.Duration) (tick time.Duration) {
	const shortest = 100 * time.Millisecond
	if every == nil {
		return time.Second
	}
	if time.Duration(*every) < shortest {
		f.fail(every, "commit_every must be 100ms or more")
		return shortest
	}
	return min(time.Duration(*every), time.Second)
}

func (f *File) checkSet(s *Set, g *Given, partitions, members int) (membersAfter int) {
	members = valueOr(s.Members, members)
	switch {
	case g.Recording != "":
		f.fail(s, "a recording cannot be changed; leave out set")
	case slices.ContainsFunc(s.Partition, func(p int) bool { return p >= partitions }):
		f.fail(&s.Partition, "the topic's partitions are 0 to %d", partitions-1)
	case valueOr(s.DeadLetters, 0) > 1:
		f.fail(s.DeadLetters, "dead_letters is a share of the traffic, from 0 to 1")
	case members > maxMembers:
		f.fail(s.Members, "a story has up to %d members", maxMembers)
	case (s.Member != nil || s.Rebalance) && valueOr(s.Member, 0) >= members:
		f.fail(s, "the group has %d members by then, which count from 0", members)
	}
	return members
}

func (f *File) checkExpected(all []Expected) {
	names := []string{alerting.BlindAlert, alerting.LegacyAlert}
	for _, r := range f.rules {
		names = append(names, r.Name)
	}
	for i := range all {
		if !slices.Contains(names, all[i].Alert) {
			f.fail(&all[i].Alert, "rule_files have no rule %.60q; %s", all[i].Alert, yamldoc.Suggest(all[i].Alert, names))
		}
	}
}
