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

	"lagwatch/internal/yamldoc"
)

// Load reads rule files, and the rule files directly inside folders: *.yaml and *.yml,
// but not dot-entries or *_test.yaml. It reports the mistakes of all of them.
func Load(paths []string, catalogue Catalogue) ([]*Rule, error) {
	rules, err := (&Library{Catalogue: catalogue}).Load(paths)
	if err != nil {
		return nil, err
	}
	return rules, nil
}

// A Library loads the same files again and again, and keeps each one's last good version.
type Library struct {
	Catalogue Catalogue
	good      []version
}

type version struct {
	path, file string // as it was named, and the file that this gave
	data       []byte
	rules      []*Rule
}

// Load is like the function of that name, but gives rules beside its error: for a file that
// is broken, those that it last had. So one team's mistake holds up no other team.
func (l *Library) Load(paths []string) ([]*Rule, error) {
	next, errs := l.read(paths)
	// What is in force stays so until its replacement is found to fit, and so a clash of names
	// is the fault of the file that has changed. A rule may have moved, hence the second round.
	current := make([]version, len(next))
	for i, v := range next {
		current[i] = l.last(v.file)
	}
	for round := range 2 {
		for i, v := range next {
			if v.data == nil || (current[i].data != nil && bytes.Equal(v.data, current[i].data)) {
				continue
			}
			was := current[i]
			current[i] = v
			if err := fits(current, i); err != nil {
				current[i] = was
				if round == 1 {
					errs = append(errs, err)
				}
			}
		}
	}
	l.good = current
	return rulesOf(current), errors.Join(errs...)
}

func (l *Library) last(file string) version {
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

func fits(versions []version, i int) error {
	all := slices.Concat(rulesOf(versions[:i]), rulesOf(versions[i+1:]), versions[i].rules)
	if len(all) > maxRules {
		return &yamldoc.Problem{Position: yamldoc.Position{File: versions[i].file}, Message: errTooManyRules.Error()}
	}
	return checkNames(all)
}

// read gives a version without data for each file that is broken.
func (l *Library) read(paths []string) (versions []version, errs []error) {
	var seen []fs.FileInfo
	for _, path := range paths {
		files, err := Files(path)
		errs = append(errs, err)
		if err != nil {
			for _, v := range l.good {
				if v.path == path {
					versions = append(versions, version{path: path, file: v.file})
				}
			}
		}
		for _, file := range files {
			// A file that is named twice, or linked to, is still one file.
			info, _ := os.Stat(file) // reading it gives the same error
			if slices.ContainsFunc(seen, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
				continue
			}
			v := version{path: path, file: file}
			v.data, err = yamldoc.ReadFile(file)
			if err != nil {
				err = unreadable(file, err)
			} else if last := l.last(file); last.data != nil && bytes.Equal(v.data, last.data) {
				v.rules = last.rules
			} else if v.rules, err = Parse(file, v.data, l.Catalogue); err != nil {
				v.data = nil
			}
			versions = append(versions, v)
			errs = append(errs, err)
			seen = append(seen, info)
		}
	}
	return versions, errs
}

// Files lists the rule files that a path stands for.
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
		name := strings.ToLower(e.Name())
		extension := filepath.Ext(name)
		if (extension == ".yaml" || extension == ".yml") && !e.IsDir() &&
			!strings.HasPrefix(name, ".") && !strings.HasSuffix(name, "_test"+extension) {
			files = append(files, filepath.Join(path, e.Name()))
		}
	}
	return files, nil
}

func unreadable(path string, err error) error {
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return &yamldoc.Problem{Position: yamldoc.Position{File: path}, Message: fmt.Sprintf("%v; give a rule file, or a folder of them, that lagwatch may read", err)}
}
