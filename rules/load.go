package rules

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lagwatch/internal/text/input"
	"lagwatch/internal/text/yamldoc"
)

// Load reads the rules at some paths, each a rule file or a folder. In a folder it reads the files that [Files]
// lists. Its error lists the mistakes of all the files.
func Load(paths []string, catalogue Catalogue) ([]*Rule, error) {
	rules, err := (&Library{Catalogue: catalogue}).Load(paths)
	if err != nil {
		return nil, err
	}
	return rules, nil
}

// A Library reloads the same paths many times, and keeps the last good version of each file.
type Library struct {
	Catalogue Catalogue
	good      []version
}

// A version is one rule file as it was at one load.
type version struct {
	path  string // as the caller gave it; may be a folder
	file  string
	data  []byte // nil if the file is broken
	rules []*Rule
}

func (v version) hasData(data []byte) bool { return v.data != nil && bytes.Equal(v.data, data) }

// Load is like the function [Load], but returns rules even with an error: a broken file contributes the rules of
// its last good version. One team's mistake thus does not block another team's changes.
func (l *Library) Load(paths []string) ([]*Rule, error) {
	next, errs := l.read(paths)
	current := make([]version, len(next))
	for i, v := range next {
		current[i] = l.lastGood(v.file)
	}

	// A rule that moved between two files is a duplicate until its old file is replaced. So there are two passes,
	// and only the errors of the second count.
	_ = replaceChanged(current, next)
	errs = append(errs, replaceChanged(current, next)...)

	l.good = current
	return rulesOf(current), errors.Join(errs...)
}

// replaceChanged replaces each version in current with the one at the same index in next, unless that conflicts
// with the other files. A duplicate rule name is thus blamed on the file that changed.
func replaceChanged(current, next []version) (errs []error) {
	for i, v := range next {
		if v.data == nil || current[i].hasData(v.data) {
			continue
		}
		previous := current[i]
		current[i] = v
		if err := checkConflicts(current, i); err != nil {
			current[i] = previous
			errs = append(errs, err)
		}
	}
	return errs
}

func (l *Library) lastGood(file string) version {
	if i := slices.IndexFunc(l.good, func(v version) bool { return v.file == file }); i >= 0 {
		return l.good[i]
	}
	return version{}
}

func rulesOf(versions []version) (rules []*Rule) {
	for _, v := range versions {
		rules = append(rules, v.rules...)
	}
	return rules
}

// checkConflicts checks the limit on rules and the uniqueness of names, and blames versions[i] for a failure.
func checkConflicts(versions []version, i int) error {
	all := slices.Concat(rulesOf(versions[:i]), rulesOf(versions[i+1:]), versions[i].rules)
	if len(all) > maxRules {
		return &yamldoc.Problem{Position: yamldoc.Position{File: versions[i].file}, Message: errTooManyRules.Error()}
	}
	return checkNames(all)
}

// read returns a version for every file, broken or not.
func (l *Library) read(paths []string) (versions []version, errs []error) {
	var seen []fs.FileInfo
	for _, path := range paths {
		files, err := Files(path)
		if err != nil {
			errs = append(errs, err)
			// The files that the path used to have count as broken, so that their rules stay in force.
			for _, v := range l.good {
				if v.path == path {
					versions = append(versions, version{path: path, file: v.file})
				}
			}
		}

		for _, file := range files {
			// A file that is named twice, or linked to, is read once.
			info, _ := os.Stat(file) // readFile reports the same error
			if slices.ContainsFunc(seen, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
				continue
			}
			seen = append(seen, info)

			data, rules, err := l.readFile(file)
			versions = append(versions, version{path: path, file: file, data: data, rules: rules})
			errs = append(errs, err)
		}
	}
	return versions, errs
}

// readFile parses a file only if it differs from its last good version.
func (l *Library) readFile(file string) ([]byte, []*Rule, error) {
	data, err := input.Read(file)
	if err != nil {
		return nil, nil, unreadable(file, err)
	}
	last := l.lastGood(file)
	if last.hasData(data) {
		return data, last.rules, nil
	}
	if len(last.rules) > 0 && len(bytes.TrimSpace(data)) == 0 {
		const message = `it is empty, as when the command that writes it has failed; to drop its rules, delete it or write "rules: []"`
		return nil, nil, &yamldoc.Problem{Position: yamldoc.Position{File: file}, Message: message}
	}
	rules, err := Parse(file, data, l.Catalogue)
	if err != nil {
		return nil, nil, err
	}
	return data, rules, nil
}

// Files lists the rule files at a path. For a file, that is the file itself. For a folder, it is the *.yaml and
// *.yml files directly inside, except hidden files and rule tests (*_test.yaml).
func Files(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, unreadable(path, err)
	}

	var files []string
	for _, e := range entries {
		if !e.IsDir() && isRuleFileName(e.Name()) {
			files = append(files, filepath.Join(path, e.Name()))
		}
	}
	return files, nil
}

func isRuleFileName(name string) bool {
	name = strings.ToLower(name)
	extension := filepath.Ext(name)
	if extension != ".yaml" && extension != ".yml" {
		return false
	}
	return !strings.HasPrefix(name, ".") && !strings.HasSuffix(name, "_test"+extension)
}

func unreadable(path string, err error) error {
	if refusal, isRefusal := errors.AsType[input.Refusal](err); isRefusal {
		return &yamldoc.Problem{Position: yamldoc.Position{File: path}, Message: "it " + refusal.Reason}
	}
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return &yamldoc.Problem{
		Position: yamldoc.Position{File: path},
		Message:  fmt.Sprintf("%v; give a rule file, or a folder of them, that lagwatch may read", err),
	}
}
