package app

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/internal/api/query"
	"lagwatch/internal/config"
	"lagwatch/internal/config/team"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/rules"
	"lagwatch/rules/ruletest"
)

// A CheckReport lists the mistakes and warnings in some files.
type CheckReport struct {
	OK       bool               `json:"ok"` // there are only warnings, or no problems at all
	Rules    int                `json:"rules"`
	Problems []*yamldoc.Problem `json:"problems"`

	Teams int `json:"teams"`

	Settings Settings `json:"-"` // the last config without mistakes, which is empty if there was none, and the teams without mistakes
}

// Check reads a config, if configFile is not empty, and every config, team's file, rule file and rule test at some paths.
func Check(configFile string, paths []string) CheckReport {
	c := &checker{config: &config.File{}}
	if configFile != "" {
		c.addConfig(configFile)
	}
	for _, path := range paths {
		c.addPath(path)
	}
	library := rules.Library{Catalogue: measure.Catalogue}
	ruleSet, err := library.Load(c.rulePaths)
	c.errs = append(c.errs, err)

	problems := yamldoc.Problems(errors.Join(c.errs...))
	problems = sortProblems(append(problems, RuleOptions{}.warnings(c.config, ruleSet)...))
	hasMistake := slices.ContainsFunc(problems, func(p *yamldoc.Problem) bool { return !p.Warning })
	settings := Settings{Config: c.config, Rules: ruleSet, Teams: c.teams}
	return CheckReport{OK: !hasMistake, Rules: len(settings.allRules()), Teams: len(c.teams), Problems: problems, Settings: settings}
}

// A checker sorts files by their kind. Rule files are only listed, because they must be loaded together to
// find the names that clash.
type checker struct {
	config    *config.File
	teams     []*config.Team
	rulePaths []string
	errs      []error
}

func (c *checker) addPath(path string) {
	files, err := rules.Files(path)
	c.errs = append(c.errs, err)
	for _, file := range files {
		switch {
		case ruletest.IsTestFile(file): // these are found below, in subfolders too
		case config.IsTeamFile(file):
			c.addTeam(file)
		case config.IsConfig(file):
			c.addConfig(file)
		default:
			c.rulePaths = append(c.rulePaths, file)
		}
	}

	tests, _ := ruletest.FindFiles(path) // rules.Files has reported a path that cannot be read
	for _, test := range tests {
		_, err := ruletest.Load(test)
		c.errs = append(c.errs, err)
	}
}

func (c *checker) addConfig(path string) {
	file, err := config.Load(path)
	c.errs = append(c.errs, err)
	if file == nil {
		return
	}
	c.rulePaths = append(c.rulePaths, file.Rules...)
	if err == nil {
		c.config = file
		c.errs = append(c.errs, file.CheckSecrets(dispatch.ScratchNotes))
		teams, err := new(team.Library).Load(file)
		c.errs = append(c.errs, err)
		for _, t := range teams {
			c.noteTeam(t)
		}
	}
}

// addTeam checks one team's file alone, as that team's own CI does.
func (c *checker) addTeam(path string) {
	teams, err := new(team.Library).Load(&config.File{Teams: []string{path}, TeamSecrets: c.config.TeamSecrets})
	c.errs = append(c.errs, err)
	for _, t := range teams {
		c.noteTeam(t)
	}
}

func (c *checker) noteTeam(t team.Standing) {
	for _, problem := range t.Problems {
		c.errs = append(c.errs, problem)
	}
	isKnown := slices.ContainsFunc(c.teams, func(other *config.Team) bool { return other.Name() == t.Name })
	if t.InForce != nil && !isKnown {
		c.teams = append(c.teams, t.InForce.Team)
		_, err := t.InForce.OpenReceivers(dispatch.ScratchNotes)
		c.errs = append(c.errs, err)
	}
}

// sortProblems orders problems by their place, and drops repeats. A rule file that a test names is read twice.
func sortProblems(problems []*yamldoc.Problem) []*yamldoc.Problem {
	slices.SortStableFunc(problems, func(a, b *yamldoc.Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Message, b.Message))
	})
	return slices.CompactFunc(problems, func(a, b *yamldoc.Problem) bool { return a.Error() == b.Error() })
}

// RoutesFor returns where an alert with some labels would go now. It adds the labels that the teams and the overrides
// would give the alert's group.
func RoutesFor(settings Settings, labels map[string]string) []query.Route {
	e := engine.New(engine.Config{Cluster: labels["cluster"], Overrides: settings.overrides()})
	all := e.Rulebook.Labels(labels["group"], labels["topic"])
	maps.Copy(all, labels)
	return query.Routes(settings.Routing(), all, time.Now())
}
