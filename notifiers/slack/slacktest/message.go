package slacktest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// patience is how long the server waits for what a test expects.
const patience = time.Minute

// A Message is one in the channel, as it was last edited.
type Message struct {
	TS, ThreadTS string
	OnlyFor      string // the id of the one user who sees it; empty if all do
	Text         string
	Blocks       []Block
	File         []byte
}

// A Block holds the fields that lagwatch uses.
type Block struct {
	Type     string            `json:"type"`
	Text     *Text             `json:"text,omitempty"`
	Fields   []Text            `json:"fields,omitempty"`
	Elements []json.RawMessage `json:"elements,omitempty"`
}

// A Text is plain, or markup.
type Text struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Verbatim bool   `json:"verbatim,omitempty"`
}

// A control is a button, a menu, or one of a menu's options.
type control struct {
	Type       string
	ActionID   string `json:"action_id"`
	Text       Text
	Value, URL string
	Options    []control
}

// controls lists the buttons and the options of the menus.
func (m Message) controls() (all []control) {
	for _, block := range m.Blocks {
		for _, element := range block.Elements {
			var c control
			if block.Type != "actions" || json.Unmarshal(element, &c) != nil {
				continue
			}
			if c.Type == "button" {
				all = append(all, c)
			}
			for _, option := range c.Options {
				all = append(all, control{Type: c.Type, ActionID: c.ActionID, Text: option.Text, Value: option.Value})
			}
		}
	}
	return all
}

// String gives the texts of the blocks, and then each control as [label], or as [label](URL).
func (m Message) String() string {
	lines := []string{m.Text}
	for _, block := range m.Blocks {
		if block.Text != nil {
			lines = append(lines, block.Text.Text)
		}
	}
	for _, c := range m.controls() {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("[%s](%s)", c.Text.Text, c.URL), "()"))
	}
	return strings.Join(lines, "\n")
}

// Has reports whether the message's String has every part. It must lack those that start with !.
func (m Message) Has(parts ...string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool {
		text, isUnwanted := strings.CutPrefix(part, "!")
		return strings.Contains(m.String(), text) == isUnwanted
	})
}

func (s *Server) readBlocks(r *http.Request) []Block {
	var m Message
	if err := json.Unmarshal([]byte(r.FormValue("blocks")), &m.Blocks); err != nil || len(m.Blocks) > 50 {
		s.t.Errorf("Slack would refuse these %d blocks: %v", len(m.Blocks), err)
	}
	within := func(text string, limit int) {
		if utf8.RuneCountInString(text) > limit {
			s.t.Errorf("Slack takes at most %d characters of %.200q", limit, text)
		}
	}
	within(r.FormValue("text"), 4000)
	for _, block := range m.Blocks {
		if block.Text == nil {
			continue
		}
		within(block.Text.Text, 3000)
		if block.Text.Type == "mrkdwn" && !block.Text.Verbatim {
			s.t.Errorf("Slack would look for mentions in %.200q", block.Text.Text)
		}
	}
	for _, c := range m.controls() {
		within(c.Text.Text, 75)
		within(c.Value, 150)
		within(c.URL, 3000)
	}
	return m.Blocks
}

// Find lists the messages that have some parts, as for [Message.Has], oldest first.
func (s *Server) Find(parts ...string) []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.messages), func(m Message) bool { return !m.Has(parts...) })
}

// Await waits for a message with some parts, and gives the oldest.
func (s *Server) Await(parts ...string) Message {
	s.t.Helper()
	var found []Message
	s.Until(fmt.Sprintf("a message with %q", parts), func() bool {
		found = s.Find(parts...)
		return len(found) > 0
	})
	return found[0]
}

// Until waits for a condition, and fails the test if that takes too long.
func (s *Server) Until(what string, isSo func() bool) {
	s.t.Helper()
	deadline := time.Now().Add(patience)
	for !isSo() {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting for %s; the channel has %.1500q", what, s.Find())
		}
		time.Sleep(10 * time.Millisecond)
	}
}
