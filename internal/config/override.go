package config

import (
	"maps"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/yamldoc"
	"lagwatch/rules"
)

const (
	maxLabels     = 32
	maxLabelValue = 256 // bytes
)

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
}

func (f *File) checkOverrides() {
	for i := range f.Overrides {
		o := &f.Overrides[i]
		if o.Match.Topic.Regexp() != nil && o.CommitInterval != 0 {
			f.fail(&o.CommitInterval, "commit_interval is a whole group's; leave out match.topic")
		}
		if time.Duration(o.CommitInterval) > 30*24*time.Hour {
			f.fail(&o.CommitInterval, "commit_interval can be at most 30d")
		}
		for _, name := range slices.Sorted(maps.Keys(o.Labels)) {
			if !rules.ValidLabel(name) || len(o.Labels[name]) > maxLabelValue || len(o.Labels) > maxLabels {
				f.fail(&o.Labels, "%.60q cannot be among labels; give up to %d, named with letters, digits and _ "+
					"but not as lagwatch's own, of up to %d bytes each", name, maxLabels, maxLabelValue)
				break
			}
		}
	}
}

// EngineOverrides converts the overrides for the engine. It drops labels with an empty value.
func (f *File) EngineOverrides() (overrides []engine.Override) {
	for _, o := range f.Overrides {
		labels := maps.Clone(o.Labels)
		maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
		overrides = append(overrides, engine.Override{
			Cluster:        o.Match.Cluster.Regexp(),
			Group:          o.Match.Group.Regexp(),
			Topic:          o.Match.Topic.Regexp(),
			CommitInterval: time.Duration(o.CommitInterval),
			IgnoreLag:      o.IgnoreLag,
			Labels:         labels,
		})
	}
	return overrides
}
