package slack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"

	"lagwatch/internal/text/human"
	"lagwatch/notifiers"
	"lagwatch/rules"
)

// A table is all the seats of one shared trouble, which its thread's first message lists.
type table struct {
	seats          []seat   // worst first
	threads        []thread // those in which a seat was open, newest first
	began          time.Time
	severityBefore rules.Severity    // the highest that the thread has told of, among its open seats
	complete       bool              // every replica has given its seats
	about          notifiers.Message // the one that has changed a seat
}

// newTable takes the stored seats of an origin, and one that is about to join or replace them.
func newTable(notes []json.RawMessage, changed seat) table {
	t := table{began: changed.Since}
	var stored []seat
	for _, note := range notes {
		var s seat
		if json.Unmarshal(note, &s) != nil || s.Since.Sub(t.began).Abs() > sameTroubleWithin {
			continue
		}
		stored = append(stored, s)
		if s.isOpen() {
			t.threads = append(t.threads, thread{Channel: s.Channel, TS: s.TS})
			t.severityBefore = max(t.severityBefore, s.Severity)
		}
	}
	slices.SortFunc(t.threads, func(a, b thread) int { return cmp.Compare(b.TS, a.TS) })
	t.threads = slices.Compact(t.threads)

	// A group has a seat for each receiver that posts to the channel, and the latest counts.
	byGroup := map[string]seat{}
	for _, s := range stored {
		isInThread := slices.Contains(t.threads, thread{Channel: s.Channel, TS: s.TS})
		if isInThread && !s.At.Before(byGroup[s.Group].At) {
			byGroup[s.Group] = s
		}
	}
	byGroup[changed.Group] = changed
	t.seats = slices.SortedFunc(maps.Values(byGroup), func(a, b seat) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(a.Group, b.Group))
	})
	return t
}

func (t table) isOpen() bool { return t.seats[0].isOpen() }

func (t table) title() string {
	worst := t.seats[0]
	origin := human.Printable(worst.Origin)
	switch {
	case t.isOpen():
		open := len(slices.DeleteFunc(slices.Clone(t.seats), func(s seat) bool { return !s.isOpen() }))
		severity := worst.Severity.String()
		return fmt.Sprintf("%s %s: %s", icons[severity], strings.ToUpper(severity),
			t.about.Title(human.Count(float64(open), "group")+" in trouble from "+origin))
	case !t.complete || slices.ContainsFunc(t.seats, func(s seat) bool { return s.Left }):
		return "⚪ " + t.about.Title("The trouble from "+origin)
	default:
		return icons["resolved"] + " RESOLVED: " + t.about.Title("the trouble from "+origin)
	}
}

func (t table) post() post {
	latest := slices.MaxFunc(t.seats, func(a, b seat) int { return cmp.Or(len(a.Related)-len(b.Related), a.At.Compare(b.At)) })
	evidence := human.Printable(latest.Evidence)
	if t.about.Form != notifiers.FullForm {
		return textOnly(t.title() + "\n" + strings.Join(t.lines(), "\n"))
	}
	blocks := []slackapi.Block{
		slackapi.NewHeaderBlock(Plain(t.title(), maxHeader)),
		plainSection(evidence),
		plainSection(strings.Join(t.lines(), "\n")),
	}
	if t.isOpen() {
		blocks = append(blocks, MarkupSection("*Next step*\n"+Inert(human.Printable(latest.Advice), maxSection)))
	}
	blocks = appendLinks(blocks, linkMarkup(t.about.ExternalURL, "Dashboard"))
	footer := "Each group's own messages are in this thread."
	if !t.complete {
		footer += " A replica of lagwatch did not answer, so this list may lack groups that still fire."
	}
	blocks = append(blocks, slackapi.NewContextBlock("", Plain(footer, maxField)))
	return textOnly(t.title() + ". " + evidence).withBlocks(blocks)
}

// lines has one for each group, and one for the related groups that have no seat.
func (t table) lines() (lines []string) {
	const mostLines, longestName = 20, 80
	name := func(group string) string { return human.Printable(human.Shorten(group, longestName)) }
	unseated := map[string]bool{}
	for _, s := range t.seats {
		for _, group := range s.Related {
			unseated[name(group)] = unseated[name(group)] || s.isOpen()
		}
	}
	for i, s := range t.seats {
		delete(unseated, name(s.Group))
		if i < mostLines {
			lines = append(lines, fmt.Sprintf("%s %s: %s", s.icon(), name(s.Group), human.Printable(s.State)))
		}
	}
	if more := len(t.seats) - mostLines; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	maps.DeleteFunc(unseated, func(_ string, isOfOpenSeat bool) bool { return !isOfOpenSeat })
	if len(unseated) > 0 {
		lines = append(lines, "Also affected, with no page here: "+human.List(slices.Sorted(maps.Keys(unseated)), notifiers.MaxListed))
	}
	return lines
}

func (s seat) icon() string {
	switch {
	case s.isOpen():
		return icons[s.Severity.String()]
	case s.Left:
		return "⚪"
	default:
		return icons["resolved"]
	}
}
