package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"lagwatch/engine/rulebook"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/rules"
)

const (
	maxLabels     = 32
	maxLabelValue = 256 // bytes

	maxAnnotations     = 32
	maxAnnotationValue = 2048 // bytes

	longestOverride   = 30 * 24 * time.Hour
	shortestLateAfter = 5 * time.Second

	maxFailureTopics = 20
	maxRequired      = 100 // groups in one override
)

const longestTopicName = 249

var topicName = regexp.MustCompile(`^[\w.-]+$`)

// An Override supplies settings for some groups or topics that lagwatch cannot learn by itself.
type Override struct {
	Match struct {
		Cluster yamldoc.Pattern `yaml:"cluster"`
		Group   yamldoc.Pattern `yaml:"group"`
		Topic   yamldoc.Pattern `yaml:"topic"`
	} `yaml:"match"`
	CommitInterval yamldoc.Duration  `yaml:"commit_interval" jsonschema_description:"in place of the learned one"`
	IgnoreLag      int64             `yaml:"ignore_lag" jsonschema_description:"a partition's lag up to this counts as none"`
	Labels         map[string]string `yaml:"labels" jsonschema_description:"added to every alert, for routes to match"`

	LateAfter   *yamldoc.Duration `yaml:"late_after" jsonschema_description:"how late it may be before the built-in rules speak; by default 1m"`
	Delay       yamldoc.Duration  `yaml:"delay" jsonschema_description:"records are held this long on purpose"`
	Schedule    cronSpec          `yaml:"schedule" jsonschema_description:"when it runs, in cron's form, such as 0 2 * * *"`
	TimeZone    timeZone          `yaml:"time_zone" jsonschema_description:"of schedule, such as Europe/Berlin; by default UTC"`
	Severity    maxSeverity       `yaml:"severity" jsonschema_description:"the highest that the built-in rules give it: critical, warning, info or none"`
	Annotations map[string]string `yaml:"annotations" jsonschema_description:"added to every alert, such as runbook_url"`
	Objective   *Objective        `yaml:"objective" jsonschema_description:"the share of time for which it should be within so long"`
	Required    bool              `yaml:"required" jsonschema_description:"the group must exist, and is paged for if it does not; match.group must name it in full"`

	FailureTopics []string `yaml:"failure_topics" jsonschema_description:"the names of its retry and dead-letter topics, in place of those found by name; [] for none"`
}

// maxSeverity is a severity, or none.
type maxSeverity struct{ severity *rules.Severity }

func (m *maxSeverity) UnmarshalText(text []byte) error {
	m.severity = new(rules.Severity)
	if string(text) != "none" && m.severity.UnmarshalText(text) != nil {
		return fmt.Errorf("%.40q is not a severity; use critical, warning, info or none", text)
	}
	return nil
}

func (f *File) checkOverrides() {
	for i := range f.Overrides {
		o := &f.Overrides[i]
		f.checkOverrideTimes(o)
		f.checkObjective(o.Objective)
		f.checkFailureTopics(o)
		if o.Required && o.required() == nil {
			f.fail(&o.Required, "required needs a match with a group and no topic; name each group in full, "+
				"as in billing or billing|orders, and at most %d", maxRequired)
		}
		if o.TimeZone.location != nil && o.Schedule.source == "" {
			f.fail(&o.TimeZone, "time_zone says how to read a schedule; add schedule, or leave it out")
		}
		for _, name := range slices.Sorted(maps.Keys(o.Labels)) {
			if !rules.ValidLabel(name) || len(o.Labels[name]) > maxLabelValue || len(o.Labels) > maxLabels {
				f.fail(&o.Labels, "%.60q cannot be among labels; give up to %d, named with letters, digits and _ "+
					"but not as lagwatch's own, of up to %d bytes each", name, maxLabels, maxLabelValue)
				break
			}
		}
		for _, name := range slices.Sorted(maps.Keys(o.Annotations)) {
			if !rules.ValidAnnotation(name) || len(o.Annotations[name]) > maxAnnotationValue || len(o.Annotations) > maxAnnotations {
				f.fail(&o.Annotations, "%.60q cannot be among annotations; give up to %d, named with letters, digits and _ "+
					"but not as a part of the diagnosis, of up to %d bytes each", name, maxAnnotations, maxAnnotationValue)
				break
			}
		}
	}
}

func (f *File) checkOverrideTimes(o *Override) {
	if time.Duration(o.CommitInterval) > longestOverride {
		f.fail(&o.CommitInterval, "commit_interval can be at most 30d")
	}
	if time.Duration(o.Delay) > longestOverride {
		f.fail(&o.Delay, "delay can be at most 30d")
	}
	if lateAfter := o.lateAfter(); o.LateAfter != nil && (lateAfter < shortestLateAfter || lateAfter > longestOverride) {
		f.fail(o.LateAfter, "late_after must be from 5s to 30d")
	}
}

func (f *File) checkFailureTopics(o *Override) {
	if len(o.FailureTopics) > maxFailureTopics {
		f.fail(&o.FailureTopics, "failure_topics can name at most %d topics; name the first retry topic and the dead-letter topic", maxFailureTopics)
		return
	}
	for i, name := range o.FailureTopics {
		if len(name) > longestTopicName || !topicName.MatchString(name) {
			f.fail(&o.FailureTopics[i], "%.60q is not a topic's name; failure_topics takes whole names, and no patterns", name)
		}
	}
}

// namesInFull matches a pattern that is only names, where a dot stands for itself.
var namesInFull = regexp.MustCompile(`^(\\\W|[^\\*+?()[\]{}^$])+$`)

// required gives nil unless the override requires groups, and names them.
func (o *Override) required() (names []string) {
	source := o.Match.Group.String()
	if !o.Required || o.Match.Topic.Regexp() != nil || !namesInFull.MatchString(source) {
		return nil
	}
	names = strings.Split(strings.ReplaceAll(source, `\`, ""), "|")
	isWrong := func(name string) bool { return name == "" || !o.Match.Group.Regexp().MatchString(name) }
	if len(names) > maxRequired || slices.ContainsFunc(names, isWrong) {
		return nil
	}
	return names
}

// lateAfter gives 0 if it is not set.
func (o *Override) lateAfter() time.Duration {
	if o.LateAfter == nil {
		return 0
	}
	return time.Duration(*o.LateAfter)
}

// EngineOverrides converts the overrides for the engine. It drops labels and annotations with an empty value.
func (f *File) EngineOverrides() (overrides []rulebook.Override) {
	for _, o := range f.Overrides {
		overrides = append(overrides, rulebook.Override{
			Cluster:        o.Match.Cluster.Regexp(),
			Group:          o.Match.Group.Regexp(),
			Topic:          o.Match.Topic.Regexp(),
			CommitInterval: time.Duration(o.CommitInterval),
			IgnoreLag:      o.IgnoreLag,
			Labels:         withoutEmptyValues(o.Labels),
			LateAfter:      o.lateAfter(),
			Delay:          time.Duration(o.Delay),
			Schedule:       o.Schedule.in(o.TimeZone.location),
			Severity:       o.Severity.severity,
			Annotations:    withoutEmptyValues(o.Annotations),
			Objective:      o.Objective.forEngine(),
			Required:       o.required(),
			FailureTopics:  o.FailureTopics,
		})
	}
	return overrides
}

func withoutEmptyValues(values map[string]string) map[string]string {
	values = maps.Clone(values)
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	return values
}
