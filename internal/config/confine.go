package config

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lagwatch/internal/text/input"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/notifiers/netguard"
)

// A confinement is the one entry of a folder that a team may read: its file, or its folder of secrets.
type confinement struct{ base, name string }

var errOutside = errors.New("it leads to something else than a plain file of the team's own")

// check follows links, since a team that can write a folder can put a link in it. A path that does not exist passes.
func (c confinement) check(path string) error {
	target, err := realPath(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	base, baseErr := realPath(c.base)
	info, statErr := os.Stat(target)
	inside, relErr := filepath.Rel(base, target)
	if errors.Join(err, baseErr, statErr, relErr) != nil || !filepath.IsLocal(inside) || !info.Mode().IsRegular() {
		return errOutside
	}
	// Kubernetes keeps a volume's files in a hidden folder whose name starts with two dots, and links to them.
	steps := slices.DeleteFunc(strings.Split(inside, string(filepath.Separator)), func(step string) bool { return strings.HasPrefix(step, "..") })
	if len(steps) == 0 || steps[0] != c.name {
		return errOutside
	}
	return nil
}

func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// confine rewrites the path of one of a team's secrets, or reports that it is not the team's. The path is never quoted,
// in case it is the secret.
func (f *File) confine(path *string) {
	c := f.confinedTo
	folder := filepath.Join(c.base, c.name)
	full := filepath.Join(folder, *path)
	if !filepath.IsLocal(*path) || c.check(full) != nil {
		f.fail(path, "a team can read only the plain files in its own folder, %s; give the name of one of those", folder)
		full = folder // which is no file, so that nothing can be read by mistake
	}
	*path = full
}

// ReadTeamFile reads a file in a folder of teams, unless it is a link to some other file.
func ReadTeamFile(path string) ([]byte, error) {
	err := confinement{base: filepath.Dir(path), name: filepath.Base(path)}.check(path)
	var data []byte
	if err == nil {
		data, err = input.Read(path)
	}
	if err != nil {
		message := input.WithCure(err, "put the team's file itself there, where lagwatch may read it").Error()
		return nil, &yamldoc.Problem{Position: yamldoc.Position{File: path}, Message: message}
	}
	return data, nil
}

// checkTeamFolders keeps the platform's own files out of the teams' reach. It must come after all paths are resolved.
func (f *File) checkTeamFolders() {
	own := append(slices.Collect(maps.Keys(f.pathsAt)), f.doc.Name)
	own = slices.DeleteFunc(append(own, f.secrets...), func(path string) bool { return slices.Contains(f.Rules, path) })
	folders := []*string{&f.TeamSecrets}
	for i := range f.Teams {
		folders = append(folders, &f.Teams[i])
	}
	for _, folder := range folders {
		f.resolvePaths(folder)
		if *folder != "" && slices.ContainsFunc(own, func(path string) bool { return path != "" && isInside(*folder, path) }) {
			f.fail(folder, "this folder holds the config, or a file that the config names, and a team could read it; give the teams a folder of their own")
		}
	}
}

func isInside(folder, path string) bool {
	absoluteFolder, _ := filepath.Abs(folder) // this fails only without a working folder, and Rel then fails too
	absolutePath, _ := filepath.Abs(path)
	inside, err := filepath.Rel(absoluteFolder, absolutePath)
	return err == nil && filepath.IsLocal(inside)
}

// TeamReceivers says where the teams' receivers may connect.
type TeamReceivers struct {
	Allow []network `yaml:"allow" jsonschema_description:"loopback and link-local addresses, which are otherwise refused, such as 127.0.0.0/8"`
}

// TeamGuard gives nil, which allows all, for a team's file that is checked without a config.
func (f *File) TeamGuard() *netguard.Guard {
	if f.doc == nil {
		return nil
	}
	guard := &netguard.Guard{}
	for _, n := range f.TeamReceivers.Allow {
		guard.Allow = append(guard.Allow, n.prefix)
	}
	return guard
}
