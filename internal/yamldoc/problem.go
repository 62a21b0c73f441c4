package yamldoc

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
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

// A Problem is a mistake, with its cure.
type Problem struct {
	Position
	Message string `json:"message"`
	Warning bool   `json:"warning"` // it does not keep the file from loading
	Source  string `json:"-"`       // the line; empty if it is not to be shown
}

func (p *Problem) Error() string { return strings.TrimPrefix(p.String()+": "+p.Message, ": ") }

// Problems lists what an error joins. It is never nil.
func Problems(err error) []*Problem {
	problems := []*Problem{}
	var problem *Problem
	if joined, joins := err.(interface{ Unwrap() []error }); joins { // this level alone
		for _, err := range joined.Unwrap() {
			problems = append(problems, Problems(err)...)
		}
	} else if errors.As(err, &problem) {
		problems = append(problems, problem)
	} else if err != nil {
		problems = append(problems, &Problem{Message: err.Error()})
	}
	return problems
}

// Suggest gives the cure for a word that is not among the choices.
func Suggest(word string, choices []string) string {
	const longestWord = 64
	best, least := "", len(word)/3+2
	for _, choice := range choices {
		if d := levenshtein.ComputeDistance(strings.ToLower(word[:min(len(word), longestWord)]), strings.ToLower(choice)); d < least && len(word) <= longestWord {
			best = choice
			least = d
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(choices, ", ")
}
