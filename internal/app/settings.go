package app

import (
	"cmp"
	"slices"
	"sync"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/engine/rulebook"
	"lagwatch/internal/config"
	"lagwatch/internal/config/team"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/notifiers/policy"
	"lagwatch/offsets"
	"lagwatch/rules"
	builtin "lagwatch/rules.d"
)

// ReadConfig loads a config file. An empty path gives an empty config.
func ReadConfig(path string) (*config.File, error) {
	if path == "" {
		return &config.File{}, nil
	}
	return config.Load(path)
}

// RuleOptions say which config and rules to judge by.
type RuleOptions struct {
	ConfigFile string
	Paths      []string // files and folders of rules, in place of those that the config names
	NoBuiltin  bool
}

// Settings are a config, and the rules and teams that go with it.
type Settings struct {
	Config *config.File
	Rules  []*rules.Rule // without those of the teams
	Teams  []*config.Team
}

func (s Settings) allRules() []*rules.Rule {
	all := slices.Clone(s.Rules)
	for _, t := range s.Teams {
		all = append(all, t.Rules()...)
	}
	return all
}

// overrides has the teams' first, so that what a team says of its own groups wins over the config's defaults.
func (s Settings) overrides() (all []rulebook.Override) {
	for _, t := range s.Teams {
		all = append(all, t.EngineOverrides()...)
	}
	routing := s.Config.Routing()
	for i := range all {
		all[i].IsSpokenFor = routing.SinglesOut
	}
	return append(all, s.Config.EngineOverrides()...)
}

// Routing gives the receivers and routes of the config and of the teams.
func (s Settings) Routing() policy.Routing { return addTeams(s.Config.Routing(), s.Teams) }

func addTeams(routing policy.Routing, teams []*config.Team) policy.Routing {
	routing.Receivers = slices.Clone(routing.Receivers)
	routing.Teams = map[string]policy.TeamRouting{}
	for _, t := range teams {
		routing.Teams[t.Name()] = t.Routing()
		routing.Receivers = append(routing.Receivers, routing.Teams[t.Name()].Receivers...)
	}
	return routing
}

// Load reads the config and the rules once, and fails if either has a mistake. The warnings are for the user to see.
func (o RuleOptions) Load() (settings Settings, warnings []string, err error) {
	file, err := ReadConfig(o.ConfigFile)
	if err != nil {
		return Settings{}, nil, err
	}
	own, err := rules.Load(o.paths(file), measure.Catalogue)
	if err != nil {
		return Settings{}, nil, err
	}
	if len(own) == 0 && len(o.Paths) > 0 {
		warnings = append(warnings, "--rules gave no rules; in a folder, only *.yaml and *.yml files are read")
	}
	for _, warning := range o.warnings(file, own) {
		warnings = append(warnings, warning.Error())
	}
	teams, err := new(team.Library).Load(file)
	if err != nil {
		return Settings{}, nil, err
	}
	for _, problem := range problemsOf(teams) { // one team's mistake holds up nobody else
		warnings = append(warnings, problem.Error())
	}
	all, err := o.withBuiltin(file, own)
	return Settings{Config: file, Rules: all, Teams: team.InForce(teams)}, warnings, err
}

func (o RuleOptions) paths(file *config.File) []string {
	if len(o.Paths) > 0 {
		return o.Paths
	}
	return file.Rules
}

var builtinRules = sync.OnceValues(func() ([]*rules.Rule, error) { return builtin.Rules(measure.Catalogue) })

func (o RuleOptions) withBuiltin(file *config.File, own []*rules.Rule) ([]*rules.Rule, error) {
	if o.NoBuiltin || file.NoBuiltinRules {
		return own, nil
	}
	shipped, err := builtinRules()
	return rules.Merge(shipped, own), err
}

// warnings lists what is valid in a config and the user's own rules, but can hardly be meant.
func (o RuleOptions) warnings(file *config.File, own []*rules.Rule) (warnings []*yamldoc.Problem) {
	for _, r := range own {
		warnings = slices.Concat(warnings, yamldoc.Problems(r.Warnings()))
	}
	shipped, _ := o.withBuiltin(file, nil) // whoever needs those rules reports an error in them
	return slices.Concat(warnings, yamldoc.Problems(rules.MergeWarnings(shipped, own)), file.Warnings(own))
}

func (s Settings) engineConfig(header offsets.Header) engine.Config {
	return engine.Config{
		Cluster: header.Cluster, Poll: header.Poll, IsScraped: header.Exporter != "", Address: header.Address,
		Rules: s.allRules(), Overrides: s.overrides(),
	}
}

// replayConfig is for a loop that stores nothing. If the config has no receivers, the loop gets the one that
// --webhook would give, so that a replay's bodies equal those of a live run.
func (s Settings) replayConfig(header offsets.Header, externalURL config.BaseURL) pipeline.Config {
	routing := s.Config.Routing()
	if len(routing.Receivers) == 0 {
		routing.Receivers = []string{webhookReceiver}
	}
	routing = addTeams(routing, s.Teams)
	return pipeline.Config{
		Engine:      s.engineConfig(header),
		Routing:     routing,
		ExternalURL: string(cmp.Or(externalURL, s.Config.ExternalURL)),
	}
}
