package rules

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Load reads rule files, and the rule files directly inside folders: *.yaml and *.yml,
// but not dot-entries or *_test.yaml. It reports the mistakes of all of them.
func Load(paths []string, catalogue Catalogue) ([]*Rule, error) {
	var (
		rules []*Rule
		errs  []error
		seen  []fs.FileInfo
	)
	for _, path := range paths {
		files, err := ruleFiles(path)
		errs = append(errs, err)
		for _, file := range files {
			data, info, err := readFile(file)
			if err != nil {
				errs = append(errs, err)
				continue
			}
			// A file that is named twice, or linked to, is still one file.
			if slices.ContainsFunc(seen, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
				continue
			}
			parsed, err := Parse(file, data, catalogue)
			rules, errs, seen = append(rules, parsed...), append(errs, err), append(seen, info)
			if len(rules) > maxRules {
				return nil, fmt.Errorf("%s: %w", file, errTooManyRules)
			}
		}
	}
	if err := errors.Join(append(errs, checkNames(rules))...); err != nil {
		return nil, err
	}
	return rules, nil
}

func ruleFiles(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil //nolint:nilerr // reading it gives the same error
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

// readFile stops one byte past the limit, which Parse then refuses.
func readFile(path string) ([]byte, fs.FileInfo, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, nil, unreadable(path, err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, nil, unreadable(path, err)
	}
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return nil, nil, unreadable(path, err)
	}
	return data, info, nil
}

func unreadable(path string, err error) error {
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w; give a rule file, or a folder of them, that lagwatch may read", path, err)
}
