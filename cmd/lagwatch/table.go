package main

import (
	"cmp"
	"io"
	"strings"

	"github.com/mattn/go-runewidth"

	"lagwatch/internal/api/view"
	"lagwatch/internal/text/human"
)

const (
	emptyCell     = "-"
	widestColumn  = 100 // a longer cell juts out of its own row, and leaves the others as they are
	columnGap     = 2
	headingColour = "1"
)

// statusColours are ANSI codes. The word in the cell says the same as its colour, so nothing rests on colour alone.
var statusColours = map[string]string{
	"firing (critical)":  "1;31",
	"firing (warning)":   "1;33",
	"firing (info)":      "34",
	"pending (critical)": "33",
	"pending (warning)":  "33",
	"recovering":         "34",
	"blind (was firing)": "1;35",
	"partial":            "35",
	"ok":                 "32",
	"blind":              "1;35",
	"stale":              "35",
	"loading":            "2",
	"behind":             "33",
	"dormant":            "2",
	"abandoned":          "2",
}

// printTable takes the headings as its first row. It uses colour only on a terminal.
func printTable(out io.Writer, table [][]string) error {
	headings := table[0]
	widths := make([]int, len(headings))
	for _, row := range table {
		for i, cell := range row {
			if !isPlain(cell) {
				cell = human.Printable(cell)
			}
			row[i] = cmp.Or(cell, emptyCell)
			if width := widthOf(row[i]); width <= widestColumn {
				widths[i] = max(widths[i], width)
			}
		}
	}

	var text strings.Builder
	coloured := wantsColour(out)
	for r, row := range table {
		for i, cell := range row {
			colour := ""
			switch {
			case coloured && r == 0:
				colour = headingColour
			case coloured && headings[i] == "STATUS":
				colour = statusColours[cell]
			}
			text.WriteString(inColour(cell, colour))
			if i < len(row)-1 {
				text.WriteString(strings.Repeat(" ", max(0, widths[i]-widthOf(cell))+columnGap))
			}
		}
		text.WriteString("\n")
	}
	return printText(out, text.String())
}

// isPlain reports whether each byte prints as itself, in one column. Nearly all cells are so, and Unicode's tables are slow.
func isPlain(cell string) bool {
	return !strings.ContainsFunc(cell, func(r rune) bool { return r < ' ' || r > '~' })
}

func widthOf(cell string) int {
	if isPlain(cell) {
		return len(cell)
	}
	return runewidth.StringWidth(cell)
}

// cellsOf gives a table of the API as printTable takes it. Rows that are groups get a column for their cluster.
func cellsOf(t view.Table) [][]string {
	cells := [][]string{{"CLUSTER"}}
	for _, heading := range t.Headings {
		cells[0] = append(cells[0], strings.ToUpper(heading))
	}
	for _, row := range t.Rows {
		cells = append(cells, append([]string{row.Cluster}, row.Cells...))
	}
	if len(t.Rows) == 0 || t.Rows[0].Cluster == "" {
		return withoutFirstColumn(cells)
	}
	return cells
}

func showTable(t view.Table) string {
	text := showSection(t.Title, cellsOf(t), t.IfEmpty)
	if t.Note != "" && len(t.Rows) > 0 {
		text += indent(t.Note) + "\n"
	}
	return text
}

func showSection(title string, table [][]string, ifEmpty string) string {
	if len(table) == 1 {
		return "\n" + title + ":\n" + indent(ifEmpty) + "\n"
	}
	var text strings.Builder
	_ = printTable(&text, table) // a strings.Builder cannot fail
	return "\n" + title + ":\n" + indent(text.String())
}

func inColour(text, colour string) string {
	if colour == "" {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

func withoutFirstColumn(table [][]string) [][]string {
	for i := range table {
		table[i] = table[i][1:]
	}
	return table
}
