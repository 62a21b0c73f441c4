package main

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/term"
)

const clearTerminal = "\x1b[H\x1b[2J"

// A screen gathers output, and then replaces what a terminal shows in one write, so that it does not flicker.
type screen struct {
	bytes.Buffer
	terminal io.Writer
}

// newScreen needs a writer for which isTerminal is true.
func newScreen(terminal io.Writer) *screen { return &screen{terminal: terminal} }

// Fd makes what is written to the screen be coloured as it would be on the terminal itself.
func (s *screen) Fd() uintptr { return s.terminal.(hasDescriptor).Fd() }

// show leaves out the lines that do not fit.
func (s *screen) show() error {
	lines := slices.Collect(strings.Lines(s.String()))
	_, height, err := term.GetSize(int(s.Fd()))
	if err == nil && height > 3 && len(lines) >= height {
		shown := height - 2
		lines = append(lines[:shown], fmt.Sprintf("and %d more\n", len(lines)-shown))
	}
	return printText(s.terminal, clearTerminal+strings.Join(lines, ""))
}
