package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"golang.org/x/crypto/bcrypt"

	"lagwatch/internal/kafka/kafkatest"
)

// A switchboard stands in for every team's receiver, and notes each alert as "PATH STATUS ALERT GROUP".
type switchboard struct {
	*httptest.Server
	mu    sync.Mutex
	calls []string
}

func newSwitchboard(t *testing.T) *switchboard {
	s := &switchboard{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var m struct {
			Alerts []struct {
				Status string
				Labels struct{ Alertname, Group string }
			}
		}
		_ = json.NewDecoder(r.Body).Decode(&m) // a bad body shows as a missing call
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, a := range m.Alerts {
			s.calls = append(s.calls, strings.Join([]string{r.URL.Path[1:], a.Status, a.Labels.Alertname, a.Labels.Group}, " "))
		}
	}))
	t.Cleanup(s.Close)
	return s
}

// expect waits for as many calls as are wanted, in any order, and forgets them.
func (s *switchboard) expect(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	kafkatest.Eventually(t, func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(s.calls) < len(want) {
			return fmt.Errorf("got only %q", s.calls)
		}
		got, s.calls = s.calls, nil
		return nil
	})
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// A firm is a lagwatch with three teams, each of which has one member of its own name.
type firm struct {
	t           *testing.T
	dir, listen string
	receivers   *switchboard
}

func (f firm) writeTeam(name, groups, more string) {
	must(f.t, os.MkdirAll(filepath.Join(f.dir, "teams", name), 0o700))
	writeFile(f.t, filepath.Join(f.dir, "teams", name, "url"), f.receivers.URL+"/"+name)
	writeFile(f.t, filepath.Join(f.dir, "teams", name+".yaml"),
		fmt.Sprintf("groups: [%s]\nmembers: [%s, 'group:%[2]s-oncall']\nreceivers: [{name: pager, webhook: {url_file: url}}]\n%s", groups, name, more))
}

func (f firm) as(user string) string { return "http://" + user + ":password@" + f.listen }

// tries runs a command as a user, and checks what it prints.
func (f firm) tries(user, want string, args ...string) (printed string) {
	f.t.Helper()
	out, err := lagwatch(append(args, "--server", f.as(user))...).CombinedOutput()
	if (want == "") != (err == nil) || !strings.Contains(string(out), want) {
		f.t.Errorf("%s runs %q: %v\n%s", user, args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (f firm) silences(user, want, matcher, length string, more ...string) (id string) {
	f.t.Helper()
	return f.tries(user, want, append([]string{"silence", "add", matcher, "--for", length, "--reason", "a test", "--author", "anyone"}, more...)...)
}

func TestThreeTeams(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.Start(t, 1)
	client := cluster.Client(t)
	f := firm{t: t, dir: t.TempDir(), listen: kafkatest.FreeAddr(t), receivers: newSwitchboard(t)}
	groups := []string{"pay-api", "search-api", "ship-api", "shared", "stray"}
	commitAll := func(offset int64) {
		for _, group := range groups {
			client.Commit(group, "orders", 0, offset)
		}
	}
	client.CreateTopic("orders", 1)
	client.Write("orders", 0, 10)
	commitAll(10)

	f.writeTeam("pay", "pay-.*, shared", "rules: [{alert: Own, expr: lag > 15}]")
	f.writeTeam("search", "search-.*, shared", "rules: [{alert: Own, expr: lag > 1000}]\noverrides: [{labels: {tier: gold}}]")
	f.writeTeam("ship", "ship-.*", "rules: [{alert: Behind, expr: lag > 15}]")
	hash, err := bcrypt.GenerateFromPassword([]byte("password"), bcrypt.MinCost)
	must(t, err)
	writeFile(t, filepath.Join(f.dir, "web.yaml"),
		fmt.Sprintf("basic_auth_users: {pay: %[1]q, search: %[1]q, ship: %[1]q, admin: %[1]q, visitor: %[1]q}", hash))
	writeFile(t, filepath.Join(f.dir, "rules.yaml"), "rules: [{alert: Behind, expr: lag > 5}]")
	config := writeFile(t, filepath.Join(f.dir, "lagwatch.yaml"), fmt.Sprintf(`
clusters: [{name: prod, brokers: %q, poll: 200ms}]
rules: [rules.yaml]
no_builtin_rules: true
teams: [teams]
team_receivers: {allow: [127.0.0.0/8]}
receivers: [{name: platform, webhook: {url: %s/platform}}]
access:
  admins: [admin]
  longest_silence: 1d
  proxy: {trusted: [127.0.0.1], user_header: X-User, groups_header: X-Groups}
web_config_file: web.yaml
api_token: t0ken
listen: %s
data_dir: state`, cluster.Addr(1), f.receivers.URL, f.listen))
	expectParts(t, output(t, lagwatch("check", filepath.Join(f.dir, "teams", "pay.yaml"))), "ok: 1 team, 1 rule, 0 warnings")
	expectParts(t, output(t, lagwatch("check", "--config", config, "--route", "group=ship-api")), "ok: 3 teams", "go to ship/pager.")

	stop := background(t, lagwatch("run", "--config", config))
	awaitPage(t, f.as("admin")+"/readyz", "ready")
	client.Write("orders", 0, 10)
	f.receivers.expect(t, "pay firing Behind pay-api", "search firing Behind search-api", "platform firing Behind shared", "platform firing Behind stray")
	expectParts(t, f.tries("visitor", "", "teams"), "pay/pager", "several teams claim", "pay, search", "no team claims", "stray")
	if list := f.tries("visitor", "", "status", "--team", "search"); strings.Count(list, "\n") != 1 || !strings.Contains(list, "search-api") {
		t.Errorf("the groups of search are:\n%s", list)
	}
	expectParts(t, f.tries("visitor", "", "report", "--team", "pay"), "1 incident.")
	awaitPage(t, f.as("admin")+"/metrics", `lagwatch_rule_subjects{rule="search/Own"} 1`)
	f.limitsUsers()
	commitAll(20)
	f.receivers.expect(t, "pay resolved Behind pay-api", "search resolved Behind search-api",
		"platform resolved Behind shared", "platform resolved Behind stray")

	// One team breaks its file, and another's change still loads. Both hold through a restart.
	writeFile(t, filepath.Join(f.dir, "teams", "search.yaml"), "groups: [search-.*\nreceivers:")
	f.writeTeam("ship", "ship-.*, stray", "rules: [{alert: Behind, expr: lag > 15}]")
	awaitPage(t, f.as("admin")+"/api/v1/groups?team=ship", `"group":"stray"`)
	awaitPage(t, f.as("admin")+"/metrics", `lagwatch_team_file_broken{team="search"} 1`)
	_, err = stop()
	must(t, err)
	background(t, lagwatch("run", "--config", config))
	awaitPage(t, f.as("admin")+"/readyz", "ready")
	client.Write("orders", 0, 20)
	f.receivers.expect(t, "pay firing Behind pay-api", "pay firing Own pay-api", "search firing Behind search-api",
		"ship firing Behind ship-api", "ship firing Behind stray", "platform firing Behind shared")
	f.showsTeams(newBrowser(t))
}

func (f firm) limitsUsers() {
	for _, matcher := range []string{"group=search-api", "group=~.+-api", "team=search", "alertname=Behind", "group=stray", "group=shared"} {
		f.silences("pay", "beyond the groups of pay", matcher, "1h")
	}
	f.silences("visitor", "is in no team", "group=pay-api", "1h")
	f.silences("pay", "at most 1d", "group=pay-api", "300d")
	f.silences("visitor", "at most 1d", "group=pay-api", "300d", "--api-token", "t0ken")
	ids := map[string]string{
		"pay":   f.silences("pay", "", "group=~pay-.*", "1h"),
		"admin": f.silences("admin", "", "group=~.+-api", "1h"),
		"token": f.silences("visitor", "", "group=search-api", "1h", "--api-token", "t0ken"),
	}
	if list := f.tries("visitor", "", "silence", "list"); strings.Contains(list, "anyone") || !strings.Contains(list, `group=~"pay-.*" team="pay"`) {
		f.t.Errorf("the silences are:\n%s", list)
	}
	f.tries("search", "beyond the groups of search", "silence", "expire", ids["pay"])
	f.tries("pay", "beyond the groups of pay", "silence", "expire", ids["admin"])
	f.tries("search", "", "silence", "expire", ids["token"])
	f.tries("pay", "", "silence", "expire", ids["pay"])
	f.tries("admin", "", "silence", "expire", ids["admin"])

	listed := strings.Fields(f.tries("visitor", "", "incidents", "--team", "search"))
	id := listed[slices.Index(listed, "STATE")+1]
	f.tries("pay", "beyond the groups of pay", "incidents", "ack", id)
	for _, attempt := range []struct{ groups, team, want string }{
		{"pay-oncall", "", "beyond the groups of pay"},
		{"search-oncall", "pay", "a team's webhook may change nothing"},
		{"staff, search-oncall", "", `"author":"by proxy"`},
	} {
		r, err := http.NewRequestWithContext(f.t.Context(), http.MethodPost, f.as("visitor")+"/api/v1/incidents/"+id+"/ack", nil)
		must(f.t, err)
		r.Header.Set("X-User", "by proxy")
		r.Header.Set("X-Groups", attempt.groups)
		if attempt.team != "" {
			r.Header.Set("X-Lagwatch-Team", attempt.team)
		}
		response, err := http.DefaultClient.Do(r)
		must(f.t, err)
		body, _ := io.ReadAll(response.Body)
		must(f.t, response.Body.Close())
		expectParts(f.t, string(body), attempt.want)
	}
}

func (f firm) showsTeams(b browser) {
	b.open(f.as("pay") + "/#/health")
	b.sees("#notices", "The file of search is broken")
	b.sees("main", "What last worked is in force", "search.yaml:", "Groups that several teams claim", "pay, search")
	b.fits("teams")
	b.follow("ship")
	b.sees("#groups", "2 groups", "stray")
	b.open(f.as("pay") + "/#/alerts?owner=team=")
	b.sees("main", "Behind: shared")
	b.lacks("main", "pay-api")
	b.open(f.as("pay") + "/#/silences?matchers=group=ship-api")
	b.sees("main", "You may silence the groups of pay")
	b.lacks("[name=for]", "7d")
	b.do(chromedp.SendKeys("[name=reason]", "not mine"+kb.Enter))
	b.sees("#added", "beyond the groups of pay")
}
