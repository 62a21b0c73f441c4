package main

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"lagwatch/engine"
	"lagwatch/internal/config"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/yamldoc"
	"lagwatch/offsets"
	"lagwatch/rules"
	builtin "lagwatch/rules.d"
)

type configFlag struct{ path string }

func (c *configFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.path, "config", "", "the config `FILE`")
}

func (c *configFlag) read() (*config.File, error) {
	if c.path == "" {
		return &config.File{}, nil
	}
	return config.Load(c.path)
}

// ruleFlags say what to judge by.
type ruleFlags struct {
	configFlag
	paths     []string
	noBuiltin bool
}

func (r *ruleFlags) register(cmd *cobra.Command) {
	r.configFlag.register(cmd)
	cmd.Flags().StringArrayVar(&r.paths, "rules", nil, "`PATH` of a rule file or folder, added to the built-in rules in place of the config's; repeatable")
	cmd.Flags().BoolVar(&r.noBuiltin, "no-builtin-rules", false, "drop the built-in rules")
}

func (r *ruleFlags) rulePaths(file *config.File) []string {
	if len(r.paths) > 0 {
		return r.paths
	}
	return file.Rules
}

func (r *ruleFlags) withBuiltin(file *config.File, own []*rules.Rule) ([]*rules.Rule, error) {
	if r.noBuiltin || file.NoBuiltinRules {
		return own, nil
	}
	shipped, err := builtin.Rules(engine.Catalogue())
	return rules.Merge(shipped, own), err
}

// settings are a config and the rules that go with it.
type settings struct {
	*config.File
	rules []*rules.Rule
}

func (r *ruleFlags) load(cmd *cobra.Command) (settings, error) {
	file, err := r.read()
	if err != nil {
		return settings{}, err
	}
	own, err := rules.Load(r.rulePaths(file), engine.Catalogue())
	if err != nil {
		return settings{}, err
	}
	if len(own) == 0 && len(r.paths) > 0 {
		cmd.PrintErrln("lagwatch: warning: --rules gave no rules; in a folder, only *.yaml and *.yml files are read")
	}
	for _, warning := range warningsOf(own) {
		cmd.PrintErrln("lagwatch: warning:", warning)
	}
	all, err := r.withBuiltin(file, own)
	return settings{file, all}, err
}

func warningsOf(ruleSet []*rules.Rule) (warnings []*yamldoc.Problem) {
	for _, r := range ruleSet {
		warnings = slices.Concat(warnings, yamldoc.Problems(r.Warnings()))
	}
	return warnings
}

func (s settings) engineConfig(header offsets.Header) engine.Config {
	return engine.Config{Cluster: header.Cluster, Poll: header.Poll, Rules: s.rules, Overrides: s.EngineOverrides()}
}

// offline is for a loop that stores nothing. Without receivers in the config, it has the one that --webhook would give.
func (s settings) offline(header offsets.Header, externalURL config.BaseURL) pipeline.Config {
	routing := s.Routing()
	if len(routing.Receivers) == 0 {
		routing.Receivers = []string{webhookReceiver}
	}
	return pipeline.Config{Engine: s.engineConfig(header), Routing: routing, ExternalURL: string(cmp.Or(externalURL, s.ExternalURL))}
}

func externalURLFlag(cmd *cobra.Command, into *config.BaseURL) {
	textVar(cmd, into, "external-url", "the `URL` at which people reach lagwatch, for the links in alerts")
}
