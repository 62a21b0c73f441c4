// Package terminal prints messages for a person to read.
package terminal

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/mitchellh/go-wordwrap"

	"lagwatch/notifiers"
)

// Name is that of the receiver that prints alerts.
const Name = "terminal"

const width = 100 // characters

var colours = map[string]string{"critical": "1;31", "warning": "1;33", "info": "1;34", "resolved": "1;32"}

type notifier struct {
	mu     sync.Mutex
	out    io.Writer
	colour bool
}

// New returns a notifier that prints each message, in ANSI colours if colour is set.
func New(out io.Writer, colour bool) notifiers.Notifier { return &notifier{out: out, colour: colour} }

func (n *notifier) Notify(_ context.Context, _ notifiers.Gate, m notifiers.Message) error {
	text := m.Text()
	state := strings.ToUpper(text.State)
	if n.colour {
		state = "\x1b[" + colours[text.State] + "m" + state + "\x1b[0m"
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s  %s  %s\n", m.At.UTC().Format(notifiers.TimeLayout), state, text.Headline)

	rows := text.Rows()
	if link := m.Link(); link != "" {
		rows = append(rows, notifiers.Fact{Name: "Dashboard", Value: link})
	}
	for _, row := range rows {
		label := "  "
		if row.Name != "" {
			label = fmt.Sprintf("  %-11s", row.Name)
		}
		wrapped := row.Value
		if !slices.Contains(text.Commands, row) {
			wrapped = wordwrap.WrapString(row.Value, uint(width-len(label)))
		}
		indent := strings.Repeat(" ", len(label))
		out.WriteString(label + strings.ReplaceAll(wrapped, "\n", "\n"+indent) + "\n")
	}

	n.mu.Lock()
	defer n.mu.Unlock()
	_, err := fmt.Fprintln(n.out, out.String())
	return err
}
