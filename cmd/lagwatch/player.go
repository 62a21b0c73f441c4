package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/internal/human"
	"lagwatch/internal/pipeline"
	"lagwatch/notifiers"
	"lagwatch/offsets"
)

var errInterrupted = errors.New("interrupted before the end of the recording")

// A player runs a recording through one loop or more, from empty state.
type player struct {
	*offsets.Reader
	until func(first time.Time) time.Time // where to stop; nil is the end

	readAhead   int // events; none from a pipe, which may be live
	loops       []*pipeline.Loop
	first, last time.Time
	messages    float64 // of the first loop
	sendErr     error
	progress    *progressLine // nil for none
}

func (p *player) open(name string, in io.Reader) (err error) {
	p.Reader, err = offsets.NewReader(name, in)
	return err
}

// openFile takes - for stdin, and shows progress through a file that takes long.
func (p *player) openFile(cmd *cobra.Command, path string) (done func(), err error) {
	if path == "-" {
		return func() {}, p.open("stdin", cmd.InOrStdin())
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf(`%w; give a recording, as "lagwatch record" writes`, err)
	}
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		p.readAhead = pipeline.FileBatch
		p.progress = newProgressLine(cmd.ErrOrStderr(), "replaying", func() float64 {
			read, _ := file.Seek(0, io.SeekCurrent) // 0 if it cannot tell
			return float64(read) / float64(info.Size())
		})
	}
	done = func() { _ = file.Close() } // it was only read
	if err := p.open(path, file); err != nil {
		done()
		return nil, err
	}
	return done, nil
}

// add gives the loop's messages to a notifier, unless that is nil.
func (p *player) add(ctx context.Context, config pipeline.Config, notifier notifiers.Notifier) *pipeline.Loop {
	counted := len(p.loops) == 0
	config.Send = func(m notifiers.Message) {
		p.progress.clear()
		if counted {
			p.messages++
		}
		if notifier != nil {
			p.sendErr = cmp.Or(p.sendErr, notifier.Notify(ctx, m))
		}
	}
	p.loops = append(p.loops, pipeline.New(config))
	return p.loops[len(p.loops)-1]
}

func (p *player) play(ctx context.Context) error {
	defer p.progress.clear()
	for step, err := range pipeline.Steps(p.Reader, max(1, p.readAhead)) {
		if err != nil {
			return err
		}
		over := false
		p.first = cmp.Or(p.first, step.At)
		if p.until != nil && step.At.After(p.until(p.first)) {
			step = (offsets.Step{At: p.until(p.first)})
			over = true
			if p.last.IsZero() {
				return nil
			}
		}
		p.last = step.At
		for _, loop := range p.loops {
			loop.Step(step)
		}
		p.progress.update()
		if ctx.Err() != nil {
			return errInterrupted
		} else if p.sendErr != nil || over {
			return p.sendErr
		}
	}
	return nil
}

func (p *player) summary() string {
	e := p.loops[0].Engine()
	stats := e.Stats()
	summary := fmt.Sprintf("%s of %s and %s: %s.", human.Seconds(p.last.Sub(p.first).Seconds()),
		human.Count(float64(stats.Groups), "group"), human.Count(float64(stats.Commits), "commit"), human.Count(p.messages, "message"))
	if !e.Ready() {
		summary += ` The recording has no "ready" event, so groups whose shard never went live were not judged.`
	}
	return summary
}
