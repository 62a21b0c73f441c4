package main

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// A progressLine shows how far a long job has got: as a bar on a terminal, and otherwise as a
// line now and then. A job that is quick shows nothing, and so does a nil progressLine.
type progressLine struct {
	out   io.Writer
	doing string
	share func() float64
	due   time.Time
	drawn bool
}

func newProgressLine(out io.Writer, doing string, share func() float64) *progressLine {
	return &progressLine{out: out, doing: doing, share: share, due: time.Now().Add(time.Second)}
}

func (p *progressLine) update() {
	const width = 30
	if p == nil || time.Now().Before(p.due) {
		return
	}
	share := min(max(p.share(), 0), 1)
	p.drawn = isTerminal(p.out)
	if p.drawn {
		fmt.Fprintf(p.out, "\r%s [%-*s] %3.0f%%", p.doing, width, strings.Repeat("#", int(share*width)), 100*share)
		p.due = time.Now().Add(200 * time.Millisecond)
	} else {
		fmt.Fprintf(p.out, "%s: %.0f%%\n", p.doing, 100*share)
		p.due = time.Now().Add(5 * time.Second)
	}
}

func (p *progressLine) clear() {
	if p != nil && p.drawn {
		fmt.Fprintf(p.out, "\r\x1b[K")
		p.drawn = false
	}
}
