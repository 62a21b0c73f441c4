package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"lagwatch/internal/backtest"
	"lagwatch/internal/human"
	"lagwatch/notifiers"
)

// A shadow stands in for every receiver, and keeps count.
type shadow struct {
	printer notifiers.Notifier // may be nil
	out     io.Writer          // where each message's receiver is named; may be nil

	mu    sync.Mutex
	tally backtest.Tally
}

func newShadow(out io.Writer) *shadow {
	return &shadow{printer: notifiers.NewTerminal(out, wantsColour(out)), out: out}
}

func (s *shadow) Notify(ctx context.Context, m notifiers.Message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally.Add(m)
	if s.printer == nil {
		return nil
	}
	if s.out != nil && m.Receiver != terminalReceiver {
		fmt.Fprintf(s.out, "To %s:\n", m.Receiver)
	}
	return s.printer.Notify(ctx, m)
}

func (s *shadow) report() {
	s.tally.End(time.Now())
	_ = printTally(s.out, &s.tally, false) // the run is over, whatever becomes of this
}

func printTally(out io.Writer, tally *backtest.Tally, asJSON bool) error {
	byReceiver, byRule := tally.Rows()
	if asJSON {
		return json.NewEncoder(out).Encode(map[string]any{"by_receiver": byReceiver, "by_rule": byRule})
	} else if len(byReceiver) == 0 {
		_, err := fmt.Fprintln(out, "Nobody would have been paged.")
		return err
	}
	table := func(rows []backtest.Row, skip int) [][]string {
		cells := [][]string{[]string{"RULE", "RECEIVER", "INCIDENTS", "MESSAGES", "GROUPS", "OPEN FOR", "LONGEST"}[skip:]}
		for _, r := range rows {
			cells = append(cells, []string{
				r.Rule, r.Receiver, strconv.Itoa(r.Incidents), strconv.Itoa(r.Messages), strconv.Itoa(r.Groups), human.Seconds(r.Seconds), human.Seconds(r.Longest),
			}[skip:])
		}
		return cells
	}
	if err := printTable(out, table(byReceiver, 1)); err != nil {
		return err
	}
	fmt.Fprintln(out)
	return printTable(out, table(byRule, 0))
}

func printDifference(out io.Writer, d backtest.Difference, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(out).Encode(d)
	}
	rows := [][]string{{"PAGE", "OPENED", "RECEIVER", "GROUP", "SEVERITY", "LASTED", "RULES"}}
	add := func(change string, in *backtest.Incident) {
		rows = append(rows, []string{
			change, in.From.UTC().Format(time.DateTime), in.Receiver, in.Group, in.Severity, human.Seconds(in.To.Sub(in.From).Seconds()), strings.Join(in.Rules, ", "),
		})
	}
	for _, in := range d.Added {
		add("added", in)
	}
	for _, in := range d.Removed {
		add("removed", in)
	}
	for _, c := range d.Changed {
		add("changed from", c.Old)
		add("          to", c.New)
	}
	if len(rows) > 1 {
		if err := printTable(out, rows); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintf(out, "%d added, %d removed, %d changed, %d unchanged.\n", len(d.Added), len(d.Removed), len(d.Changed), d.Unchanged)
	return err
}
