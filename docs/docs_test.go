package docs

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

var (
	project     = os.DirFS("..")
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// A page holds the anchors of a Markdown file's headings, as GitHub makes them, and its relative links.
type page struct{ anchors, links []string }

func parse(source []byte) (p page) {
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // this walker never fails
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			title := strings.ToLower(string(node.Lines().Value(source)))
			p.anchors = append(p.anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(title, ""), " ", "-"))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		}
		return ast.WalkContinue, nil
	})
	p.links = slices.DeleteFunc(p.links, func(link string) bool { return strings.Contains(link, "://") })
	return p
}

// readPages gives the project's Markdown files by their paths.
func readPages(t *testing.T) map[string]page {
	t.Helper()
	pages := map[string]page{}
	err := fs.WalkDir(project, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case path.Ext(name) != ".md":
			return nil
		}
		source, err := fs.ReadFile(project, name)
		pages[name] = parse(source)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	pages := readPages(t)
	for name, p := range pages {
		for _, link := range p.links {
			file, anchor, _ := strings.Cut(link, "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if _, err := fs.Stat(project, target); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, link)
			} else if anchor != "" && !slices.Contains(pages[target].anchors, anchor) {
				t.Errorf("%s links to %s, but %s has no such heading", name, link, target)
			}
		}
	}
}

func TestTheREADMEListsEveryPage(t *testing.T) {
	readme, err := fs.ReadFile(project, "README.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(readme), "\n## Manual\n")
	listed := parse([]byte(table)).links
	for name := range readPages(t) {
		if strings.HasPrefix(name, "docs/") && !slices.Contains(listed, name) {
			t.Errorf("%s is not in the README's table of pages", name)
		}
	}
}

// The binary serves the runbook without the rest of the manual.
func TestTheRunbookLinksOnlyToItself(t *testing.T) {
	runbook, err := os.ReadFile("on-call/runbook.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, link := range parse(runbook).links {
		if !strings.HasPrefix(link, "#") {
			t.Errorf("the runbook links to %s, which lagwatch does not serve", link)
		}
	}
}
