package notifiers

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/mitchellh/go-wordwrap"
)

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

// NewTerminal prints each message for a person to read, with ANSI colours if asked.
func NewTerminal(out io.Writer, colour bool) Notifier { return &terminal{out: out, colour: colour} }

func (t *terminal) Notify(_ context.Context, m Message) error {
	b := newBrief(m)
	state := strings.ToUpper(b.state)
	if t.colour {
		state = "\x1b[" + terminalColours[b.state] + "m" + state + "\x1b[0m"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s  %s  %s\n", m.At.UTC().Format(timeLayout), state, b.headline)

	for _, row := range b.rows(m) {
		label := "  "
		if row.name != "" {
			label = fmt.Sprintf("  %-11s", row.name)
		}
		wrapped := wordwrap.WrapString(row.value, uint(terminalWidth-len(label)))
		text.WriteString(label + strings.ReplaceAll(wrapped, "\n", "\n"+strings.Repeat(" ", len(label))) + "\n")
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	_, err := fmt.Fprintln(t.out, text.String())
	return err
}
