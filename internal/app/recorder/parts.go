package recorder

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"lagwatch/internal/app/option"
)

const (
	// DefaultBudget is the disk space that a run's recordings may take together.
	DefaultBudget = "5GB"

	leastBudget    = 100_000 // bytes
	partsInBudget  = 10
	partTimeLayout = "20060102T150405.000Z"
)

// Parts names the files of a run's recording, and keeps them within a budget. The first has the name that
// the user gave, unless that is taken. The others have the time in their names, and only those are ever deleted.
type Parts struct {
	path   string
	budget int64 // bytes
}

// NewParts checks a path and a budget, such as 5GB. It creates nothing.
func NewParts(path, budget string) (Parts, error) {
	bytes, err := humanize.ParseBytes(cmp.Or(budget, DefaultBudget))
	if err != nil || bytes < leastBudget || bytes > 1<<60 {
		return Parts{}, option.Errorf("--record-budget must be a size of 100kB or more, such as 500MB or 20GB")
	}
	if path == "" || path == "-" {
		return Parts{path: path, budget: int64(bytes)}, nil
	}
	if !isDir(filepath.Dir(path)) || isDir(path) {
		return Parts{}, option.Errorf("--record must name a file in a folder that exists")
	}
	return Parts{path: path, budget: int64(bytes)}, nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (p Parts) partSize() int64 { return p.budget / partsInBudget }

var stemAndExtension = regexp.MustCompile(`(?s)^(.+?)((?:\.[a-z]+)?(?:\.gz)?)$`)

// next makes room for another part, and gives its path.
func (p Parts) next(isFirst bool, now time.Time) (string, error) {
	if p.path == "-" {
		return p.path, nil
	}
	var used int64
	if info, err := os.Stat(p.path); err == nil {
		used = min(info.Size(), p.partSize()) // a larger one was not made under this budget
	}
	dir := filepath.Dir(p.path)
	name := stemAndExtension.FindStringSubmatch(filepath.Base(p.path))
	stem, extension := name[1]+"-", name[2]

	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", fmt.Errorf("%w; record to a folder that lagwatch may read", err)
	}
	isPart := regexp.MustCompile(`^` + regexp.QuoteMeta(stem) + `\d{8}T\d{6}\.\d{3}Z` + regexp.QuoteMeta(extension) + `$`)
	isNameFree := used == 0
	var undeletable int64
	for _, entry := range slices.Backward(entries) { // the newest first
		info, err := entry.Info()
		if err != nil || !isPart.MatchString(entry.Name()) {
			continue
		}
		used += info.Size()
		if used+p.partSize() <= p.budget {
			continue
		}
		// One part that stays must not stop the recording. Once they fill a second budget, nothing else can protect the disk.
		if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil {
			undeletable += info.Size()
			if undeletable > p.budget {
				return "", fmt.Errorf("%w; let lagwatch delete its old recordings", err)
			}
		}
	}

	if isFirst && isNameFree {
		return p.path, nil
	}
	return filepath.Join(dir, stem+now.UTC().Format(partTimeLayout)+extension), nil
}
