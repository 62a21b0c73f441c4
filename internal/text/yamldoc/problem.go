package yamldoc

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"

	"lagwatch/internal/text/human"
)

// A Position is a place in a file. Lines and columns count from 1, and columns count runes.
// Line is 0 for the file as a whole.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// A Problem is a mistake in a file. Its message says what is wrong, and how to fix it.
type Problem struct {
	Position
	Message string `json:"message"`
	Warning bool   `json:"warning"` // the file loads in spite of it
	Source  string `json:"-"`       // the text of the line; empty if it must not be shown
}

func (p *Problem) Error() string { return strings.TrimPrefix(p.String()+": "+p.Message, ": ") }

// Problems flattens an error, which may join several, into a list. The list is never nil, and has no
// URL beyond its host.
func Problems(err error) []*Problem {
	problems := []*Problem{}
	if err == nil {
		return problems
	}

	// This is not errors.As, which would also find a joined error that is wrapped further down.
	if joined, isJoined := err.(interface{ Unwrap() []error }); isJoined {
		for _, err := range joined.Unwrap() {
			problems = append(problems, Problems(err)...)
		}
		return problems
	}

	var problem *Problem
	if !errors.As(err, &problem) {
		problem = &Problem{Message: err.Error()}
	}
	shown := *problem
	shown.File = human.WithoutURLs(shown.File)
	shown.Message = human.WithoutURLs(shown.Message)
	return append(problems, &shown)
}

// Suggest returns a hint for a word that is not among the choices: the closest choice, or else all of them.
func Suggest(word string, choices []string) string {
	if best := closest(word, choices); best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(choices, ", ")
}

// closest returns the choice that word is most likely a misspelling of, or "" if none is close.
func closest(word string, choices []string) (best string) {
	const longestWord = 64
	if len(word) > longestWord {
		return ""
	}

	least := len(word)/3 + 2
	for _, choice := range choices {
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(choice))
		if distance < least {
			best = choice
			least = distance
		}
	}
	return best
}
