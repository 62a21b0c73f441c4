// Package team reads the folders that hold a file for each team, and keeps the last good version of each.
package team

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"lagwatch/internal/config"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/notifiers"
	"lagwatch/notifiers/netguard"
	"lagwatch/rules"
)

const maxTeams = 500

// A Version is one team as it is in force.
type Version struct {
	*config.Team
	Opened map[string]config.Opened // by full name; nil unless the library opens them

	data      []byte
	keepable  func() []byte        // the same without secrets
	claimedAt map[string]time.Time // see [config.Team.DateClaims]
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

	last  []Standing
	guard *netguard.Guard // with which those were opened
}

// Load gives every team of a config, by name. Its error is about the folders alone, and the teams of a folder that
// cannot be read stay as they were.
func (l *Library) Load(file *config.File) ([]Standing, error) {
	paths, err := l.paths(file.Teams)
	refused := l.beyondLimit(paths)
	now := time.Now().UTC()
	var next []Standing
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		if path := paths[name][0]; refused[name] {
			tooMany := problem(path, "there are %d teams already, so this one is left out; merge or remove some", maxTeams)
			next = append(next, Standing{Name: name, Path: path, Problems: []*yamldoc.Problem{tooMany}})
		} else {
			next = append(next, l.load(name, paths[name], file, now))
		}
	}

	if err == nil {
		l.forgetAllBut(paths)
	}
	l.last = next
	l.guard = file.TeamGuard()
	return next, err
}

// beyondLimit picks the teams that there is no room for. Those that have been in force come first.
func (l *Library) beyondLimit(paths map[string][]string) map[string]bool {
	if len(paths) <= maxTeams {
		return nil
	}
	var known, added []string
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		if l.inForce(name) != nil || l.recall(name) != nil {
			known = append(known, name)
		} else {
			added = append(added, name)
		}
	}
	refused := map[string]bool{}
	for _, name := range slices.Concat(known, added)[maxTeams:] {
		refused[name] = true
	}
	return refused
}

// inForce gives a team's version from the last load, or nil.
func (l *Library) inForce(name string) *Version {
	if i := slices.IndexFunc(l.last, func(old Standing) bool { return old.Name == name }); i >= 0 {
		return l.last[i].InForce
	}
	return nil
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

func (l *Library) load(name string, paths []string, platform *config.File, now time.Time) Standing {
	s := Standing{Name: name, Path: paths[0]}
	data, err := config.ReadTeamFile(s.Path)
	if len(paths) > 1 {
		err = problem(paths[1], "%s is for the same team; keep one", paths[0])
	}
	var parsed *Version
	if err == nil {
		parsed, err = l.open(s.Path, data, platform)
	}
	if parsed != nil {
		s.SecretFiles = parsed.SecretFiles()
	}

	last := l.inForce(name)
	if err == nil {
		s.InForce = parsed
		s.Problems = parsed.Warnings()
	} else {
		s.InForce = cmp.Or(l.lastGood(last, s.Path, platform), parsed)
		s.Problems = yamldoc.Problems(err)
		for _, p := range s.Problems {
			p.Warning = false // a secret that cannot be read is only a warning to a check
		}
	}

	if s.InForce == nil {
		l.forget(name + copySuffix) // a copy that cannot be used may be from before secrets were left out
	}
	if v := s.InForce; v != nil && v != last {
		v.claimedAt = v.DateClaims(l.claimsOf(name, last), now)
		if last == nil || !bytes.Equal(last.data, v.data) {
			l.keep(name, v)
		}
	}
	return s
}

// lastGood gives the version that stays in force while a team's file is broken, or nil.
func (l *Library) lastGood(last *Version, path string, platform *config.File) *Version {
	if last != nil && reflect.DeepEqual(l.guard, platform.TeamGuard()) {
		return last
	}
	data := l.recall(config.TeamName(path))
	if last != nil {
		data = last.data // its receivers must be opened again, for where they may connect now
	}
	if data == nil {
		return nil
	}
	v, _ := l.open(path, data, platform)
	return v
}

// open gives a version without receivers, together with the error, if the file is right but they cannot be opened.
func (l *Library) open(path string, data []byte, platform *config.File) (*Version, error) {
	t, err := config.ParseTeam(path, data, platform)
	if err != nil {
		return nil, err
	}
	keepable := func() []byte { return t.KeepableCopy(data) }
	v := &Version{Team: t, data: data, keepable: keepable}
	if l.Notes == nil {
		return v, nil
	}
	v.Opened, err = t.OpenReceivers(l.Notes)
	if err != nil {
		return &Version{Team: t.WithoutReceivers(), data: data, keepable: keepable}, err
	}
	return v, nil
}

// Trial gives a library that starts from this one's versions, and changes nothing.
func (l *Library) Trial() *Library { return &Library{last: l.last, guard: l.guard} }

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
