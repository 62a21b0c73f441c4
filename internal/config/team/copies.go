package team

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"lagwatch/internal/config"
)

// For each team, the folder has a copy of its last good file, and the dates of its claims.
// These only make a restart gentler, so a failure to write or remove one is not reported.
const (
	copySuffix   = ".yaml"
	claimsSuffix = ".claims"
)

func (l *Library) keep(name string, v *Version) {
	if l.KeepIn == "" || os.MkdirAll(l.KeepIn, 0o700) != nil {
		return
	}
	claims, _ := json.Marshal(v.claimedAt) // they are only strings and times
	for suffix, data := range map[string][]byte{copySuffix: v.keepable(), claimsSuffix: claims} {
		path := filepath.Join(l.KeepIn, name+suffix)
		if os.WriteFile(path+".partial", data, 0o600) == nil {
			_ = os.Rename(path+".partial", path)
		}
	}
}

// read gives nil if there is no such file.
func (l *Library) read(file string) []byte {
	if l.KeepIn == "" {
		return nil
	}
	data, _ := os.ReadFile(filepath.Join(l.KeepIn, file))
	return data
}

// recall gives the last good file from before a restart, or nil.
func (l *Library) recall(name string) []byte { return l.read(name + copySuffix) }

// claimsOf gives the dates of a team's earlier claims. last is nil if this run has had no version of it.
func (l *Library) claimsOf(name string, last *Version) (claimedAt map[string]time.Time) {
	if last != nil {
		return last.claimedAt
	}
	_ = json.Unmarshal(l.read(name+claimsSuffix), &claimedAt) // without dates, they count as new
	return claimedAt
}

// forgetAllBut also removes the files of the teams that went while lagwatch was not running.
func (l *Library) forgetAllBut(teams map[string][]string) {
	entries, _ := os.ReadDir(l.KeepIn) // there are none without a folder
	for _, entry := range entries {
		if teams[config.TeamName(entry.Name())] == nil {
			l.forget(entry.Name())
		}
	}
}

func (l *Library) forget(file string) {
	if l.KeepIn != "" {
		_ = os.Remove(filepath.Join(l.KeepIn, file))
	}
}
