package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/engine/rulebook"
	"lagwatch/internal/config/access"
	"lagwatch/internal/text/pattern"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/notifiers"
	"lagwatch/notifiers/policy"
	"lagwatch/rules"
)

// These are the limits of one team, so that no team can use up what another needs.
const (
	maxTeamReceivers = 20
	maxTeamRoutes    = 100
	maxTeamOverrides = 200
	maxTeamRules     = 100
	maxTeamPatterns  = 1000 // in groups, and in each other list
	// maxTeamEffort bounds its patterns together, which the loop matches against every group at each reload.
	maxTeamEffort = 5000
)

// A Team is one team's file. The file's name is the team's, so that no file can speak for another team.
type Team struct {
	Groups        []yamldoc.Pattern `yaml:"groups" jsonschema:"required" jsonschema_description:"patterns for the consumer groups that it owns"`
	ExcludeGroups []yamldoc.Pattern `yaml:"exclude_groups" jsonschema_description:"those among them that it does not"`
	Topics        []yamldoc.Pattern `yaml:"topics" jsonschema_description:"patterns for the topics that it owns, each with its retry and dead-letter topics"`
	InClusters    []yamldoc.Pattern `yaml:"in_clusters" jsonschema_description:"by default all"`
	Members       []string          `yaml:"members" jsonschema_description:"who may silence its groups: names, or group:NAME"`
	Receivers     []Receiver        `yaml:"receivers" jsonschema_description:"where its alerts can be sent"`
	Routes        []Route           `yaml:"routes" jsonschema_description:"the first that matches wins; with none, each of its receivers gets everything"`
	Overrides     []Override        `yaml:"overrides" jsonschema_description:"what cannot be learned of its groups, and their objectives"`
	RuleList      []map[string]any  `yaml:"rules"` // only so that the key is known; the rules package reads it

	name  string
	parts *File // its receivers, routes and overrides, which are checked and opened as the config's are
	rules []*rules.Rule

	claimedAt map[string]time.Time // by claimKey
}

var teamName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`)

// TeamName gives the team that a file is for.
func TeamName(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// IsTeamFile reports whether a file is a team's, judging by its top-level keys.
func IsTeamFile(path string) bool {
	return slices.ContainsFunc(topLevelOf(path), func(e yamldoc.Entry) bool {
		isPrometheus := e.Value.Kind == yaml.SequenceNode && len(e.Value.Content) > 0 && !isListOfScalars(e.Value)
		return e.Key.Value == "groups" && !isPrometheus
	})
}

// ParseTeam reads the data of the team file at a path, and reports all its mistakes. The team's secrets are in the folder
// of its name, inside the platform's team_secrets, which by default is the file's own folder. ParseTeam reads none of them.
func ParseTeam(path string, data []byte, platform *File) (*Team, error) {
	doc := &yamldoc.Document{Name: path, Secretive: true}
	t := &Team{name: TeamName(path)}
	roots := doc.Roots(data)
	for _, root := range roots {
		doc.Decode(root, "a team's file", t)
	}
	secrets := cmp.Or(platform.TeamSecrets, filepath.Dir(path))
	f := &File{Receivers: t.Receivers, Routes: t.Routes, Overrides: t.Overrides, doc: doc, pathsAt: map[string]yamldoc.Position{}}
	f.confinedTo = &confinement{base: secrets, name: t.name}
	f.guard = platform.TeamGuard()
	t.parts = f

	switch {
	case !teamName.MatchString(t.name):
		f.fail(nil, "the file's name is the team's, and can have up to 63 letters, digits and _ . -")
	case len(roots) == 0 && doc.Mistakes() == 0:
		f.fail(nil, `it is empty; to remove the team, delete the file, and to own nothing, write "groups: []"`)
	}
	if !t.checkSizes() {
		return t, doc.Err()
	}
	f.checkUserList(&t.Members)
	f.checkOverrides()
	f.checkReceivers()
	f.checkRoutes()
	t.checkLabels()
	t.markWebhooks()

	var rulesErr error
	if len(t.RuleList) > 0 {
		t.rules, rulesErr = rules.ParseTeam(t.name, path, data, measure.Catalogue)
	}
	t.checkTopics()
	t.checkEffort()
	return t, errors.Join(doc.Err(), rulesErr)
}

func (t *Team) checkSizes() (ok bool) {
	before := t.parts.doc.Mistakes()
	check := func(at any, key string, size, limit int) {
		if size > limit {
			t.parts.fail(at, "a team can have at most %d entries in %s; cover several with one pattern", limit, key)
		}
	}
	check(&t.Groups, "groups", len(t.Groups), maxTeamPatterns)
	check(&t.ExcludeGroups, "exclude_groups", len(t.ExcludeGroups), maxTeamPatterns)
	check(&t.Topics, "topics", len(t.Topics), maxTeamPatterns)
	check(&t.InClusters, "in_clusters", len(t.InClusters), maxTeamPatterns)
	check(&t.Receivers, "receivers", len(t.Receivers), maxTeamReceivers)
	check(&t.Routes, "routes", len(t.Routes), maxTeamRoutes)
	check(&t.Overrides, "overrides", len(t.Overrides), maxTeamOverrides)
	check(&t.RuleList, "rules", len(t.RuleList), maxTeamRules)
	return t.parts.doc.Mistakes() == before
}

func (t *Team) checkEffort() {
	patterns := slices.Concat(t.Groups, t.ExcludeGroups, t.Topics, t.InClusters)
	for _, o := range t.Overrides {
		patterns = append(patterns, o.Match.Cluster, o.Match.Group, o.Match.Topic)
	}
	for _, r := range t.Routes {
		patterns = slices.AppendSeq(patterns, maps.Values(r.Match))
	}

	effort := 0
	for _, p := range patterns {
		effort += pattern.Effort(p.Regexp())
	}
	for _, r := range t.rules {
		for _, re := range r.Patterns() {
			effort += pattern.Effort(re)
		}
	}
	if effort > maxTeamEffort {
		t.parts.fail(&t.Groups, "the file's patterns cost %d, and a team's may cost %d; "+
			`write names, or their starts as in "pay-.*", which cost nothing`, effort, maxTeamEffort)
	}
}

func (t *Team) checkTopics() {
	if len(t.Topics) == 0 && slices.ContainsFunc(t.rules, func(r *rules.Rule) bool { return r.Scope == rules.Log }) {
		t.parts.fail(&t.RuleList, `a team's rule with "scope: log" judges only the topics that it owns; list those in topics`)
	}
	for i, p := range t.Topics {
		if p.Regexp() != nil && pattern.IsCatchAll(p.Regexp()) {
			t.parts.fail(&t.Topics[i], `this would take the alerts of every topic; spell out a part of their names, as in "pay-.*"`)
		}
	}
}

func (t *Team) checkLabels() {
	for i := range t.Overrides {
		if _, isGiven := t.Overrides[i].Labels[alerting.TeamLabel]; isGiven {
			t.parts.fail(&t.Overrides[i].Labels, "lagwatch gives the label %s itself, from the file's name; leave it out", alerting.TeamLabel)
		}
	}
}

// markWebhooks adds the header by which lagwatch's own API refuses a team's webhook. Such a request comes from
// lagwatch's machine, and could otherwise pass for a local user's or a trusted proxy's.
func (t *Team) markWebhooks() {
	isMark := func(name, _ string) bool { return strings.EqualFold(strings.TrimSpace(name), access.TeamHeader) }
	for _, r := range t.Receivers {
		if w := r.Webhook; w != nil {
			headers := map[string]string{}
			maps.Copy(headers, w.Headers)
			maps.DeleteFunc(headers, isMark)
			maps.DeleteFunc(w.HeadersFile, isMark)
			headers[access.TeamHeader] = t.name
			w.Headers = headers
		}
	}
}

// Name is that of the team's file, without its extension.
func (t *Team) Name() string { return t.name }

// Rules gives the team's rules, which judge only its groups and topics.
func (t *Team) Rules() []*rules.Rule { return t.rules }

// SecretFiles lists the files of its secrets and certificates.
func (t *Team) SecretFiles() []string { return t.parts.SecretFiles() }

// ReceiverName gives the name by which the rest of lagwatch knows one of the team's receivers.
// No receiver of the config can have such a name.
func (t *Team) ReceiverName(name string) string { return t.name + "/" + name }

// EngineOverrides gives the team's claims to its groups and topics, and then its overrides.
func (t *Team) EngineOverrides() []rulebook.Override {
	overrides := append(t.claims(), t.parts.EngineOverrides()...)
	for i := range overrides {
		overrides[i].Team = t.name
	}
	return overrides
}

// Routing gives the team's receivers and routes, with the receivers' full names.
func (t *Team) Routing() policy.TeamRouting {
	fullNames := func(names []string) (full []string) {
		for _, name := range names {
			full = append(full, t.ReceiverName(name))
		}
		return full
	}
	own := t.parts.Routing()
	for i := range own.Routes {
		own.Routes[i].Receivers = fullNames(own.Routes[i].Receivers)
	}
	return policy.TeamRouting{Receivers: fullNames(own.Receivers), Routes: own.Routes, Labels: t.chosenLabels()}
}

func (t *Team) chosenLabels() map[string][]string {
	chosen := map[string][]string{}
	add := func(labels map[string]string) {
		for name, value := range labels {
			chosen[name] = append(chosen[name], value)
		}
	}
	for _, o := range t.Overrides {
		add(o.Labels)
	}
	for _, r := range t.rules {
		add(r.Labels)
		add(map[string]string{"alertname": r.Name})
	}
	return chosen
}

// OpenReceivers is [File.OpenReceivers] for a team. It gives them by their full names.
func (t *Team) OpenReceivers(notes func(receiver string) notifiers.Notes) (map[string]Opened, error) {
	opened, err := t.parts.OpenReceivers(func(name string) notifiers.Notes { return notes(t.ReceiverName(name)) })
	all := map[string]Opened{}
	for name, receiver := range opened {
		all[t.ReceiverName(name)] = receiver
	}
	return all, err
}

// IsSmallerThan reports whether the team has fewer of anything than another version of it, as a half-written file has.
func (t *Team) IsSmallerThan(other *Team) bool {
	return len(t.Groups) < len(other.Groups) || len(t.Topics) < len(other.Topics) || len(t.Receivers) < len(other.Receivers) ||
		len(t.Routes) < len(other.Routes) || len(t.Overrides) < len(other.Overrides) || len(t.rules) < len(other.rules)
}

// WithoutReceivers gives a team that still owns its groups, but leaves their alerts to the config's routes.
func (t *Team) WithoutReceivers() *Team {
	bare := *t
	parts := *t.parts
	bare.Receivers, bare.Routes = nil, nil
	parts.Receivers, parts.Routes = nil, nil
	bare.parts = &parts
	return &bare
}

// Warnings reports what is valid in the file, but can hardly be meant.
func (t *Team) Warnings() (warnings []*yamldoc.Problem) {
	for _, r := range t.rules {
		warnings = append(warnings, yamldoc.Problems(r.Warnings())...)
	}
	warnings = append(warnings, t.parts.routeWarnings(t.rules)...)
	isGlob := regexp.MustCompile(`[\w-][-_]\*$`)
	for i, p := range t.Groups {
		if isGlob.MatchString(p.String()) {
			cure := fmt.Sprintf("%.60q", strings.TrimSuffix(p.String(), "*")+".*")
			warnings = append(warnings, t.parts.warning(&t.Groups[i], "this is a regular expression, so for names that start so, write %s", cure))
		}
	}
	if len(t.Receivers) == 0 {
		warnings = append(warnings, t.parts.warning(nil, "the team has no receivers, so its alerts go where those of unowned groups do"))
	}
	return warnings
}
