package notifiers

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/mitchellh/go-wordwrap"
)

// TerminalReceiver is the name of the receiver that prints alerts.
const TerminalReceiver = "terminal"

const (
	timeLayout    = "2006-01-02 15:04:05 UTC"
	terminalWidth = 100
)

var terminalColours = map[string]string{"critical": "1;31", "warning": "1;33", "info": "1;34", "resolved": "1;32"}

type terminal struct {
	mu     sync.Mutex
	out    io.Writer
	colour bool
}

// NewTerminal returns a notifier that prints each message for a person to read, in ANSI colours if colour is set.
func NewTerminal(out io.Writer, colour bool) Notifier { return &terminal{out: out, colour: colour} }

func (t *terminal) Notify(_ context.Context, m Message) error {
	text := newMessageText(m)
	state := strings.ToUpper(text.state)
	if t.colour {
		state = "\x1b[" + terminalColours[text.state] + "m" + state + "\x1b[0m"
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s  %s  %s\n", m.At.UTC().Format(timeLayout), state, text.headline)

	rows := text.rows(m)
	if link := m.link(); link != "" {
		rows = append(rows, fact{"Dashboard", link})
	}
	for _, row := range rows {
		label := "  "
		if row.name != "" {
			label = fmt.Sprintf("  %-11s", row.name)
		}
		wrapped := wordwrap.WrapString(row.value, uint(terminalWidth-len(label)))
		indent := strings.Repeat(" ", len(label))
		out.WriteString(label + strings.ReplaceAll(wrapped, "\n", "\n"+indent) + "\n")
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	_, err := fmt.Fprintln(t.out, out.String())
	return err
}
