package conventions

import (
	"go/ast"
	"go/token"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

func read(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile("../../" + page)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheArchitectureListsThePackagesThatThereAre(t *testing.T) {
	listed := map[string]bool{}
	var folders []string // from the top down to the present line
	for _, line := range regexp.MustCompile(`(?m)^((?:  )*)([\w.]+)/(.*)$`).FindAllStringSubmatch(read(t, "docs/architecture.md"), -1) {
		folders = append(folders[:len(line[1])/2], line[2])
		if hasJob := line[3] != ""; hasJob {
			listed[path.Join(folders...)] = true
		}
	}

	found := map[string]bool{}
	eachFile(t, func(name string, _ *token.FileSet, _ *ast.File) { found[path.Dir(name)] = true })
	for pkg := range found {
		if !listed[pkg] && path.Dir(pkg)+"/*" != anyReceiver {
			t.Errorf("docs/architecture.md does not list %s", pkg)
		}
	}
	for pkg := range listed {
		if !found[pkg] {
			t.Errorf("docs/architecture.md lists %s, which is no package", pkg)
		}
	}
}

func TestThePagesAboutTheCodeNameOnlyPathsThatThereAre(t *testing.T) {
	paths := regexp.MustCompile("(?:`|\\./)((?:cmd|docs|engine|internal|notifiers|offsets|rules|rules\\.d)/[\\w./]+)")
	for _, page := range []string{"docs/architecture.md", "docs/developing/benchmarks.md", "docs/reference/formats.md"} {
		for _, named := range paths.FindAllStringSubmatch(read(t, page), -1) {
			if _, err := os.Stat("../../" + strings.TrimRight(named[1], ".")); err != nil {
				t.Errorf("%s names %s, which is not there", page, named[1])
			}
		}
	}
}
