package rules

import "reflect"

// ruleKeys declares the keys of a rule once, for both the loader and the JSON schema that editors use.
type ruleKeys struct {
	Alert         string            `yaml:"alert" jsonschema:"required" jsonschema_description:"a unique name; a built-in rule's name replaces that rule"`
	Scope         string            `yaml:"scope" jsonschema:"enum=partition,enum=topic,enum=group,enum=log" jsonschema_description:"what one alert stands for; by default group"`
	Match         selectorKeys      `yaml:"match" jsonschema_description:"patterns that must all match the whole name"`
	Exclude       selectorKeys      `yaml:"exclude" jsonschema_description:"leaves out what the same patterns would match"`
	Expr          string            `yaml:"expr" jsonschema:"required" jsonschema_description:"when to alert, such as: behind > 1m && lag > 1k"`
	For           string            `yaml:"for" jsonschema:"anyof_type=string;integer" jsonschema_description:"how long expr must stay true, such as 30s"`
	Clear         string            `yaml:"clear" jsonschema_description:"must also be true for the alert to resolve"`
	KeepFiringFor string            `yaml:"keep_firing_for" jsonschema:"anyof_type=string;integer" jsonschema_description:"how long it must stay clear, such as 1m"`
	Family        string            `yaml:"family" jsonschema_description:"once expr is false, the alert gives way to one that fires for another rule of this family"`
	Severity      string            `yaml:"severity" jsonschema:"enum=info,enum=warning,enum=critical" jsonschema_description:"by default warning"`
	Labels        map[string]string `yaml:"labels" jsonschema_description:"literal text, added to the alert's identity"`
	Annotations   map[string]string `yaml:"annotations" jsonschema_description:"templates, such as summary, description, next_step and runbook_url"`
}

type selectorKeys struct {
	Cluster string `yaml:"cluster"`
	Group   string `yaml:"group"`
	Topic   string `yaml:"topic"`
}

func keysOf[T any]() (keys []string) {
	for field := range reflect.TypeFor[T]().Fields() {
		keys = append(keys, field.Tag.Get("yaml"))
	}
	return keys
}

// FileSchema returns a value whose type describes a rule file, in yaml and jsonschema tags, for a schema generator.
func FileSchema() any {
	return struct {
		Rules []ruleKeys `yaml:"rules"`
	}{}
}
