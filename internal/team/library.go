// Package team reads the folders that hold a file for each team, and keeps the last good version of each.
package team

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"lagwatch/internal/config"
	"lagwatch/internal/yamldoc"
	"lagwatch/notifiers"
	"lagwatch/rules"
)

const maxTeams = 500

// A Version is one team as it is in force.
type Version struct {
	*config.Team
	Notifiers map[string]notifiers.Notifier // by full name; nil unless the library opens them
	AppTokens map[string]string             // of its Slack receivers, by full name

	data []byte
}

// A Standing says how one team's file fared in a load.
type Standing struct {
	Name     string
	Path     string
	InForce  *Version // nil if it has never had a good version
	Problems []*yamldoc.Problem
	// SecretFiles are those of the newest version that parsed, even if that is not in force.
	SecretFiles []string
}

// A Library loads the same folders many times. Its zero value opens no receivers, and keeps nothing on the disk.
type Library struct {
	// Notes, if it is set, makes the library open each team's receivers. A team whose receivers cannot be opened is broken.
	Notes func(receiver string) notifiers.Notes
	// KeepIn is a folder for a copy of each last good file, so that a restart does not take a broken team's pages away.
	KeepIn string

	last []Standing
}

// Load gives every team of a config, by name. Its error is about the folders alone, and the teams of a folder that
// cannot be read stay as they were.
func (l *Library) Load(file *config.File) ([]Standing, error) {
	paths, err := l.paths(file.Teams)
	var next []Standing
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		next = append(next, l.load(name, paths[name], file.TeamSecrets))
	}
	for _, old := range l.last {
		if paths[old.Name] == nil {
			l.forget(old.Name)
		}
	}
	l.last = next
	return next, err
}

// paths lists the files of each team. One of them may have several, by mistake.
func (l *Library) paths(folders []string) (map[string][]string, error) {
	paths := map[string][]string{}
	var errs []error
	for _, folder := range folders {
		files, err := rules.Files(folder)
		if err != nil {
			errs = append(errs, problem(folder, "lagwatch cannot read this folder of teams; make it, or take it out of the config"))
			files = l.lastFilesIn(folder)
		}
		for _, path := range files {
			name := config.TeamName(path)
			if len(paths) == maxTeams && paths[name] == nil {
				errs = append(errs, problem(path, "there are more than %d teams, so this one and those after it are left out", maxTeams))
				break
			}
			if !slices.Contains(paths[name], path) {
				paths[name] = append(paths[name], path)
			}
		}
	}
	return paths, errors.Join(errs...)
}

func (l *Library) lastFilesIn(folder string) (files []string) {
	for _, s := range l.last {
		if filepath.Dir(s.Path) == filepath.Clean(folder) {
			files = append(files, s.Path)
		}
	}
	return files
}

func problem(path, format string, args ...any) *yamldoc.Problem {
	return &yamldoc.Problem{Position: yamldoc.Position{File: path}, Message: fmt.Sprintf(format, args...)}
}

func (l *Library) load(name string, paths []string, secrets string) Standing {
	s := Standing{Name: name, Path: paths[0]}
	if i := slices.IndexFunc(l.last, func(old Standing) bool { return old.Name == name }); i >= 0 {
		s.InForce = l.last[i].InForce
	}
	data, err := config.ReadTeamFile(s.Path)
	if len(paths) > 1 {
		err = problem(paths[1], "%s is for the same team; keep one", paths[0])
	}
	var parsed *Version
	if err == nil {
		parsed, err = l.open(s.Path, data, secrets)
	}
	if parsed != nil {
		s.SecretFiles = parsed.SecretFiles()
	}
	if err == nil {
		if s.InForce == nil || !bytes.Equal(s.InForce.data, data) {
			l.keep(name, data)
		}
		s.InForce = parsed
		s.Problems = parsed.Warnings()
		return s
	}

	s.Problems = yamldoc.Problems(err)
	for _, p := range s.Problems {
		p.Warning = false // a secret that cannot be read is only a warning to a check
	}
	if s.InForce == nil {
		s.InForce = cmp.Or(l.recall(s.Path, secrets), parsed)
	}
	return s
}

// open gives a version without receivers, together with the error, if the file is right but they cannot be opened.
func (l *Library) open(path string, data []byte, secrets string) (*Version, error) {
	t, err := config.ParseTeam(path, data, secrets)
	if err != nil {
		return nil, err
	}
	v := &Version{Team: t, data: data, AppTokens: map[string]string{}}
	if l.Notes == nil {
		return v, nil
	}
	v.Notifiers, err = t.OpenReceivers(l.Notes)
	if err != nil {
		return &Version{Team: t.WithoutReceivers()}, err
	}
	for _, r := range t.Receivers {
		if r.Slack != nil {
			v.AppTokens[t.ReceiverName(r.Name)], _ = r.Slack.ReadAppToken() // it has just been read
		}
	}
	return v, nil
}

// The copies only make a restart gentler, so a failure to write or remove one is not reported.

func (l *Library) copyOf(name string) string { return filepath.Join(l.KeepIn, name+".yaml") }

func (l *Library) keep(name string, data []byte) {
	partial := l.copyOf(name) + ".partial"
	if l.KeepIn != "" && os.MkdirAll(l.KeepIn, 0o700) == nil && os.WriteFile(partial, data, 0o600) == nil {
		_ = os.Rename(partial, l.copyOf(name))
	}
}

func (l *Library) forget(name string) {
	if l.KeepIn != "" {
		_ = os.Remove(l.copyOf(name))
	}
}

// recall gives the last good version from before a restart, or nil.
func (l *Library) recall(path, secrets string) *Version {
	if l.KeepIn == "" {
		return nil
	}
	data, err := yamldoc.ReadFile(l.copyOf(config.TeamName(path)))
	if err != nil {
		return nil
	}
	v, _ := l.open(path, data, secrets)
	return v
}

// Trial gives a library that starts from this one's versions, and changes nothing.
func (l *Library) Trial() *Library { return &Library{last: l.last} }

// InForce lists the versions of some teams.
func InForce(standings []Standing) (teams []*config.Team) {
	for _, s := range standings {
		if s.InForce != nil {
			teams = append(teams, s.InForce.Team)
		}
	}
	return teams
}

// IsBroken reports whether the team's file has a mistake at present.
func (s Standing) IsBroken() bool {
	return slices.ContainsFunc(s.Problems, func(p *yamldoc.Problem) bool { return !p.Warning })
}
