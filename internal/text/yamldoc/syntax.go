package yamldoc

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

var yamlErrorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// failSyntax records an error from the YAML parser.
func (d *Document) failSyntax(err error) {
	message := yamlErrorPrefix.ReplaceAllString(err.Error(), "")
	if strings.HasPrefix(strings.TrimSpace(strings.Join(d.lines, "\n")), "```") {
		message = "it starts with a Markdown fence, so remove the lines with ```"
	}
	if strings.HasPrefix(message, "unknown anchor") { // the parser takes a password that starts with * for an alias, and quotes it
		message = "unknown anchor"
	}
	d.Secretive = d.Secretive || slices.ContainsFunc(d.lines, configLine.MatchString)
	line := faultyLine(d.lines)
	d.hideLine(line)
	d.FailAt(Position{d.Name, line, 1},
		`not YAML (%s); indent with spaces, and quote a value that starts with { ! " or * or holds ": "`, message)
}

// faultyLine finds the first line with which a file fails as the whole of it does. The parser's own line is that
// of the block around the fault, which can be hundreds of lines above it.
func faultyLine(lines []string) int {
	whole := syntaxError(lines)
	return 1 + sort.Search(len(lines)-1, func(last int) bool { return syntaxError(lines[:last+1]) == whole })
}

// syntaxError is empty for lines that parse.
func syntaxError(lines []string) string {
	// For a block that starts on the first line, the parser names another line, which would vary with the cut.
	decoder := yaml.NewDecoder(strings.NewReader("\n" + strings.Join(lines, "\n") + "\n"))
	for {
		err := decoder.Decode(new(yaml.Node))
		if errors.Is(err, io.EOF) {
			return ""
		}
		if err != nil {
			return err.Error()
		}
	}
}
