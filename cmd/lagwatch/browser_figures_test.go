package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"lagwatch/engine/sim"
	"lagwatch/internal/api/query"
	"lagwatch/internal/api/view"
	"lagwatch/internal/text/human"
)

var figureStories = flag.Int("figure-stories", 3, "how many random stories hold the dashboard's figures to those of the commands and the API")

// mishaps are what can befall a group in a random story.
var mishaps = []func(*sim.Group, *rand.Rand){
	func(g *sim.Group, _ *rand.Rand) { g.Paused = true },
	func(g *sim.Group, _ *rand.Rand) { g.Partitions[1].Consume = 0 },
	func(g *sim.Group, _ *rand.Rand) { g.Partitions[2].Silent = true },
	func(g *sim.Group, r *rand.Rand) { g.Scale(r.IntN(4)) },
	func(g *sim.Group, r *rand.Rand) {
		for _, p := range g.Partitions {
			p.Consume = p.Produce * r.Float64()
		}
	},
	func(g *sim.Group, r *rand.Rand) { // it is mended
		g.Paused = false
		for _, p := range g.Partitions {
			p.Consume, p.Silent = p.Produce*(1.1+9*r.Float64()), false
		}
	},
}

// randomStory ended days ago, so that the lengths of its open incidents are shown in hours, and stand still.
func randomStory(t *testing.T, r *rand.Rand) *stage {
	clusters := []string{"prod", "staging"}
	s := newStage(t, 3*24*time.Hour+50*time.Minute, clusters...)
	for i := range 10 {
		g := s.add(clusters[i%2], fmt.Sprint([]string{"pay", "search", "app"}[r.IntN(3)], "-", i/2), fmt.Sprint("topic-", i))
		g.Noise = r
		for _, p := range g.Partitions {
			p.Produce = math.Pow(10, 4*r.Float64()-0.5)
			p.Consume = 3 * p.Produce
		}
	}
	s.run(6 * time.Minute)
	for range 24 {
		g := s.groups[r.IntN(len(s.groups))]
		mishaps[min(r.IntN(len(mishaps)+3), len(mishaps)-1)](g, r)
		s.run(time.Duration(10+r.IntN(60)) * time.Second)
	}
	return s
}

// A line is a table's row, by its headings in capitals.
type line map[string]string

var betweenCells = regexp.MustCompile(` {2,}`)

// printed gives the rows of the first table after some text, in what a command prints.
func (s *stage) printed(after string, args ...string) (lines []line) {
	s.t.Helper()
	_, text, _ := strings.Cut(output(s.t, lagwatch(append(args, "--server", s.url)...)), after)
	var headings []string
	for row := range strings.Lines(text) {
		cells := betweenCells.Split(strings.TrimSpace(row), -1)
		if headings == nil {
			headings = cells
			continue
		}
		if len(cells) != len(headings) || len(cells) == 1 {
			break
		}
		lines = append(lines, line{})
		for i, cell := range cells {
			lines[len(lines)-1][headings[i]] = cell
		}
	}
	return lines
}

// drawn gives the rows of a table on the page. A cell's symbols and small print are left out, and a link's parameters are added.
func (b browser) drawn(selector string) []line {
	b.t.Helper()
	lines, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]line](fmt.Sprintf(`[...document.querySelectorAll(%q + " tbody tr")].map((row) => {
		const copy = row.cloneNode(true), headings = row.closest("table").tHead.rows[0].cells;
		for (const extra of copy.querySelectorAll("[aria-hidden], div, .lead > span")) extra.remove();
		const cells = [...copy.cells].map((cell, i) => [headings[i].textContent, cell.textContent.trim().replace(/^–$|^$/, "-")]);
		const link = new URLSearchParams(row.querySelector("a")?.hash.split("?")[1]);
		return Object.fromEntries([...cells, ...link].map(([heading, text]) => [heading.toUpperCase(), text]));
	})`, selector)))
	must(b.t, err)
	return lines
}

func answerOf[A any](s *stage, route string) (answer A) {
	s.t.Helper()
	resp, err := impatient.Get(s.url + query.Prefix + route)
	must(s.t, err)
	defer resp.Body.Close()
	must(s.t, json.NewDecoder(resp.Body).Decode(&answer))
	return answer
}

// agree checks that two tables have the same rows in the same order, under some headings.
func agree(t *testing.T, what string, a, b []line, headings ...string) {
	t.Helper()
	texts := func(lines []line) (all []string) {
		for _, l := range lines {
			var cells []string
			for _, heading := range headings {
				cells = append(cells, l[heading])
			}
			all = append(all, strings.Join(cells, " | "))
		}
		return all
	}
	if !slices.Equal(texts(a), texts(b)) {
		t.Errorf("%s, under %q:\n%s\n\nagainst\n%s", what, headings, strings.Join(texts(a), "\n"), strings.Join(texts(b), "\n"))
	}
}

// figuresOf words a group's raw signals apart from the code under test.
func figuresOf(g view.Glance) line {
	l := line{"CLUSTER": g.Cluster, "GROUP": g.Group}
	for heading, text := range map[string]string{
		"LAG": human.Number(g.Signals["lag"].Number), "BEHIND": human.Seconds(g.Signals["behind"].Number),
		"CONSUME": human.Rate(g.Signals["consume_rate"].Number), "PRODUCE": human.Rate(g.Signals["produce_rate"].Number),
	} {
		switch {
		case text == "unknown" || g.Status == view.StatusBlind:
			text = "-"
		case g.Unreadable > 0:
			text = "≥ " + text
		}
		l[heading] = text
	}
	return l
}

func TestTheDashboardsFiguresAreThoseOfTheCommandsAndTheAPI(t *testing.T) {
	b := newBrowser(t)
	for seed := range uint64(*figureStories) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := randomStory(t, rand.New(rand.NewPCG(seed, 31)))
			own := browser{t, b.ctx}
			defer own.leave()
			groups := s.checkGroups(own)
			for _, g := range groups[:3] {
				s.checkGroup(own, g)
			}
			s.checkPast(own)
		})
	}
}

var figureHeadings = []string{"LAG", "BEHIND", "CONSUME", "PRODUCE"}

func (s *stage) checkGroups(b browser) []view.Glance {
	t := s.t
	groups := answerOf[query.Groups](s, "groups").Groups
	var fromAPI []line
	for _, g := range groups {
		fromAPI = append(fromAPI, figuresOf(g))
	}
	printed := s.printed("", "status")
	agree(t, "status against the API", printed, fromAPI, append(figureHeadings, "CLUSTER", "GROUP")...)

	b.open(s.url + "/#/alerts")
	drawn := b.drawn("#groups")
	cards, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]string](`[...document.querySelectorAll(".trouble:not(.info, .pending) h2 a")].map((a) => a.hash)`))
	must(t, err)
	var firing []string
	for _, g := range groups {
		if g.Status == view.StatusFiring && *g.Severity != "info" {
			firing = append(firing, "#/group?"+url.Values{"cluster": {g.Cluster}, "group": {g.Group}}.Encode())
		}
	}
	if len(firing) == 0 || !slices.Equal(cards, firing) {
		t.Errorf("the cards are %q, and the API's firing groups %q", cards, firing)
	}

	// The dashboard lists calm groups by name, so that its rows stay where they are.
	byName := func(a, b line) int { return strings.Compare(a["GROUP"]+a["CLUSTER"], b["GROUP"]+b["CLUSTER"]) }
	slices.SortFunc(drawn[len(firing):], byName)
	slices.SortFunc(printed[len(firing):], byName)
	agree(t, "Groups against status", drawn, printed, append(figureHeadings, "CLUSTER", "GROUP", "STATUS")...)
	return groups
}

func (s *stage) checkGroup(b browser, g view.Glance) {
	b.open(s.url + "/#/group?" + url.Values{"cluster": {g.Cluster}, "group": {g.Group}}.Encode())
	figures := figuresOf(g)
	b.sees(".cards", "Total lag\n"+figures["LAG"]+"\n", figures["BEHIND"]+" behind", figures["CONSUME"], figures["PRODUCE"])

	drawn := b.drawn(`[data-key*='"Partitions"']`)
	printed := s.printed("\n\n", "status", "--cluster", g.Cluster, g.Group)
	for _, l := range printed {
		l["PARTITION"] = l["TOPIC"] + " " + l["PARTITION"]
	}
	for _, lines := range [][]line{drawn, printed} {
		slices.SortFunc(lines, func(a, b line) int { return strings.Compare(a["PARTITION"], b["PARTITION"]) })
	}
	agree(s.t, "a group's page against status", drawn, printed, append(figureHeadings, "PARTITION", "OFFSET")...)
	agree(s.t, "a group's page against explain", b.drawn(`[data-key*='How the backlog']`),
		s.printed("lagging partitions:\n", "explain", "--cluster", g.Cluster, g.Group), "PLACE", "USUAL TRAFFIC", "PRODUCERS ADDED", "CONSUMERS DROPPED", "GROWTH")
}

func (s *stage) checkPast(b browser) {
	t := s.t
	list := answerOf[query.Incidents](s, "incidents")
	b.open(s.url + "/#/incidents")
	b.sees("main", human.Count(float64(len(list.Incidents)), "incident"))
	printed, pages := s.printed("", "incidents"), 0
	for _, l := range printed {
		l["MESSAGES"], l["REACHED"] = l["PAGES"], l["SEVERITY"]
	}
	agree(t, "Incidents against incidents", b.drawn("main"), printed, "ID", "STATE", "REACHED", "LASTED", "MESSAGES")
	for _, in := range list.Incidents {
		pages += in.Pages
	}

	report := answerOf[query.Report](s, "report")
	for _, cause := range report.Causes {
		pages -= cause.Pages
	}
	if report.Incidents != len(list.Incidents) || len(printed) != len(list.Incidents) || pages != 0 {
		t.Errorf("of %d incidents, %d are printed and %d reported, with %d messages too few", len(list.Incidents), len(printed), report.Incidents, pages)
	}
	b.open(s.url + "/#/report")
	b.sees("main", ": "+human.Count(float64(report.Incidents), "incident"))
	for title, headings := range map[string][]string{
		"Objectives":                     {"CLUSTER", "GROUP", "OBJECTIVE", "MET FOR", "MISSED FOR", "WATCHED FOR", "BUDGET LEFT"},
		"Incidents by cause":             {"CAUSE", "INCIDENTS", "MESSAGES", "OPEN FOR"},
		"The noisiest rules":             {"RULE", "INCIDENTS", "MESSAGES", "FIRED FOR"},
		"The least headroom, at present": {"CLUSTER", "GROUP", "PEAK", "MEMBERS", "EACH CAN TAKE", "HEADROOM"},
	} {
		drawn := b.drawn(fmt.Sprintf(`section[data-key*='%s']`, title))
		agree(t, "Report against report", drawn, s.printed(title+":\n", "report"), headings...)
	}
}
