package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"lagwatch/internal/api/query"
	"lagwatch/internal/config"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/text/input"
	"lagwatch/notifiers"
	"lagwatch/offsets"
	"lagwatch/offsets/recording"
	"lagwatch/rules/backtest"
)

// ErrInterrupted says that the context ended before the recording did.
var ErrInterrupted = errors.New("interrupted before the end of the recording")

// A Player runs a recording through one or more loops, which start with no state.
type Player struct {
	AfterStep func()           // may be nil
	Contest   backtest.Contest // of the first loop
	Traits    notifiers.Traits // that each receiver is taken to have, in the loops that are added from now on

	reader *recording.Reader
	file   *os.File // nil if the recording is not read from a path
	size   int64    // of that file; 0 if it is a pipe

	lessons     syllabus
	loops       []*pipeline.Loop
	stopAt      func(start time.Time) time.Time // nil to play to the end
	first, last time.Time                       // of the steps played so far
	messages    int                             // that the first loop has sent
	sendErr     error
}

// NewPlayer reads a recording's header from a stream. The name is for error messages.
func NewPlayer(name string, in io.Reader) (*Player, error) {
	reader, err := recording.NewReader(name, in)
	if err != nil {
		return nil, err
	}
	return &Player{reader: reader}, nil
}

// OpenPlayer is NewPlayer for a file, or for stdin if the path is "-".
func OpenPlayer(path string, stdin io.Reader) (*Player, error) {
	if path == "-" {
		return NewPlayer("stdin", stdin)
	}
	file, content, err := input.Open(path)
	if err != nil {
		return nil, input.WithCure(err, `give a recording, as "lagwatch record" writes`)
	}
	p, err := NewPlayer(path, content)
	if err != nil {
		_ = file.Close() // it was only read
		return nil, err
	}
	p.file = file
	if info, err := file.Stat(); err == nil {
		p.size = info.Size()
	}
	return p, nil
}

// Close closes the file that OpenPlayer opened.
func (p *Player) Close() {
	if p.file != nil {
		_ = p.file.Close() // it was only read
	}
}

// KnowsProgress reports whether the recording has a known size. One from a pipe does not.
func (p *Player) KnowsProgress() bool { return p.size > 0 }

// Progress returns how much of the file has been read, from 0 to 1.
func (p *Player) Progress() float64 {
	read, _ := p.file.Seek(0, io.SeekCurrent) // this gives 0 if it fails
	return float64(read) / float64(p.size)
}

// Learn must be called before any loop is added.
func (p *Player) Learn(ctx context.Context, settings Settings, t Teacher) (err error) {
	p.lessons, err = t.learnAll(ctx, settings, []string{p.reader.Header().Cluster}, p.reader.Start())
	return err
}

// AddLoop judges the recording by some settings, and gives the messages to a notifier.
func (p *Player) AddLoop(ctx context.Context, settings Settings, externalURL config.BaseURL, notifier notifiers.Notifier) {
	isFirst := len(p.loops) == 0
	loopConfig := settings.replayConfig(p.reader.Header(), externalURL)
	loopConfig.Engine = p.lessons.teach(loopConfig.Engine, 1)
	if p.Traits != (notifiers.Traits{}) {
		loopConfig.Traits = map[string]notifiers.Traits{}
		for _, name := range loopConfig.Routing.Receivers {
			loopConfig.Traits[name] = p.Traits
		}
	}
	if isFirst && p.reader.Header().Exporter != "" {
		loopConfig.Observe = p.Contest.AddOurs
	}
	loopConfig.Send = func(m notifiers.Message) {
		if isFirst {
			p.messages++
		}
		p.sendErr = cmp.Or(p.sendErr, notifier.Notify(ctx, notifiers.NoGate{}, m))
	}
	p.loops = append(p.loops, pipeline.New(loopConfig))
}

// Play runs the recording. If that is cut off, Play runs all that it can read, and returns [recording.ErrCutOff].
func (p *Player) Play(ctx context.Context) error {
	readAhead := 1 // a pipe may be live, so its events must not wait for more
	if p.size > 0 {
		readAhead = pipeline.FileBatch
	}
	for step, err := range pipeline.Steps(p.reader, readAhead) {
		if err != nil {
			return err
		}
		p.first = cmp.Or(p.first, step.At)
		if p.stopAt != nil && step.At.After(p.stopAt(p.first)) {
			if p.last.IsZero() { // the time to stop lies before the first step
				return nil
			}
			return p.step(ctx, offsets.Step{At: p.stopAt(p.first)})
		}
		if err := p.step(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (p *Player) step(ctx context.Context, step offsets.Step) error {
	p.last = step.At
	p.Contest.AddTheirs(step.Events)
	for _, loop := range p.loops {
		loop.Step(step)
	}
	if p.AfterStep != nil {
		p.AfterStep()
	}
	if ctx.Err() != nil {
		return ErrInterrupted
	}
	return p.sendErr
}

// A ReplaySummary says what the first loop of a Player has seen.
type ReplaySummary struct {
	From, To time.Time
	Poll     time.Duration
	Groups   int
	Commits  int64
	Messages int
	Ready    bool // the recording said that every shard had loaded
}

// Summary is called after Play.
func (p *Player) Summary() ReplaySummary {
	e := p.loops[0].Engine()
	stats := e.Stats()
	return ReplaySummary{
		From:     p.first,
		To:       p.last,
		Poll:     p.reader.Header().Poll,
		Groups:   stats.Groups,
		Commits:  stats.Commits,
		Messages: p.messages,
		Ready:    e.Cluster.Ready,
	}
}

// Explain plays the recording up to a time, and says how each rule stands on a group there. at works out that time
// from the recording's start. If at is nil, the whole recording is played.
func (p *Player) Explain(
	ctx context.Context, settings Settings, group string, at func(start time.Time) time.Time,
) (query.Explanation, error) {
	loopConfig := settings.replayConfig(p.reader.Header(), "")
	loop := pipeline.New(loopConfig)
	p.loops = append(p.loops, loop)
	p.stopAt = at
	if err := p.Play(ctx); err != nil && !errors.Is(err, recording.ErrCutOff) {
		return query.Explanation{}, err
	}
	if at != nil && !at(p.first).Equal(loop.Engine().Now()) {
		return query.Explanation{}, fmt.Errorf("--at lies outside the recording, which starts at %s and was read up to %s",
			p.first.Format(time.RFC3339), cmp.Or(p.last, p.first).Format(time.RFC3339))
	}

	explanation, found := query.ReadExplanation(loop.Engine(), group, loopConfig.Routing, func(map[string]string) []string { return []string{} })
	if !found {
		return query.Explanation{}, query.NoSuchGroup(loop.Cluster(), group)
	}
	explanation.AddWords()
	return explanation, nil
}
