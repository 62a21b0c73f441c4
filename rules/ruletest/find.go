package ruletest

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var testFileName = regexp.MustCompile(`(?i)_test\.ya?ml$`)

// IsTestFile reports whether a file is named as a file of rule tests is.
func IsTestFile(path string) bool { return testFileName.MatchString(path) }

// FindFiles returns the test files in a folder and below it, leaving out hidden files and folders.
// For a path that is a file, it returns that file if it is named as a test.
func FindFiles(path string) (files []string, err error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		if IsTestFile(path) {
			return []string{path}, nil
		}
		return nil, nil
	}

	root := path + string(filepath.Separator) // with the separator, a link to a folder is followed
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		file = filepath.Clean(file)
		hidden := strings.HasPrefix(entry.Name(), ".") && file != filepath.Clean(path)
		switch {
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case !hidden && !entry.IsDir() && IsTestFile(file):
			files = append(files, file)
		}
		return nil
	})
	return files, err
}
