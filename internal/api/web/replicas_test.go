package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/internal/api/query"
	"lagwatch/internal/replica"
	"lagwatch/notifiers/webclient"
	"lagwatch/offsets"
)

// replicate makes some sites the replicas of one cluster, each on a loopback server of its own.
func replicate(t testing.TB, sites ...site) (servers []*httptest.Server) {
	var peers []replica.Peer
	for i, s := range sites {
		s.ReplicaID = fmt.Sprint("replica-", i)
		s.Clusters.Peers = replica.NewClient(webclient.Access{})
		server := httptest.NewServer(s)
		t.Cleanup(server.Close)
		servers = append(servers, server)
		peers = append(peers, s.Clusters.Peers.Introduce(replica.Peer{ID: s.ReplicaID, URL: server.URL}))
	}
	for i, s := range sites {
		s.watched.Replicate(func() replica.View { return replica.View{Cluster: "prod", Self: peers[i], Leased: true, Peers: peers} })
	}
	return servers
}

// withGroups gives a site healthy groups named app-N, for every second N from first up to end.
func (s site) withGroups(first, end int) site {
	events := []offsets.Event{
		{Kind: offsets.KindWatermarks, Topic: "t", Watermarks: []offsets.Watermark{{End: 100, Stable: 100}}},
		{Kind: offsets.KindReady},
	}
	for n := first; n < end; n += 2 {
		events = append(events, offsets.Event{Kind: offsets.KindCommit, Group: fmt.Sprintf("app-%03d", n), Topic: "t", Offset: 100})
	}
	s.engine.Step(offsets.Step{At: dawn.Add(time.Second), Events: events})
	return s
}

func TestAnyReplicaGivesTheOwnersAnswerAboutAGroup(t *testing.T) {
	owner := newSite(t).loaded()
	other := newSite(t).withGroups(0, 2)
	replicate(t, owner, other)
	for _, route := range []string{"groups", "explain", "history"} {
		for _, group := range []string{"stuck", oddName} {
			request := "GET /api/v1/" + route + "/" + url.PathEscape(group)
			want := owner.expect(request, 200)
			if got := other.expect(request, 200); got != want {
				t.Errorf("%s gives\n%s\nbut the owner gives\n%s", request, got, want)
			}
			other.expect(request+"?local=true", 404)
		}
	}
	other.expect("GET /api/v1/groups/nobody", 404, "has no group")
}

func TestListsCoverEveryReplica(t *testing.T) {
	owner := newSite(t).loaded()
	other := newSite(t).withGroups(0, 2)
	replicate(t, owner, other)
	other.expect("GET /api/v1/groups", 200, `"group":"stuck"`, `"group":"app-000"`)
	other.expect("GET /api/v1/alerts", 200, `"group":"stuck"`)
	other.expect("GET /api/v1/troubles", 200, `"matched":1,"paging":1`, `"key":"stuck"`, `"receiver":"terminal"`)
	other.expect("GET /api/v1/silence-reach?matcher=group=~stuck|app.*", 200, `"alert_count":2`, `"groups":["app-000","stuck"]`)
	other.expect("GET /api/v1/alerts?local=true", 200, `"alerts":[]`)
	other.expect("GET /api/v1/rules", 200, `"name":"Big"`, `"subjects":3,"pending":0,"firing":1`)
	other.expect("GET /api/v1/try?expr=lag>50", 200, `"true":1,"false":2`)
	other.expect("GET /api/v1/try?expr=partition==0&scope=partition", 200, `"true":3`, `"group":"stuck"`)
	other.expect("GET /api/v1/status", 200, `"groups":3`, `"id":"replica-1"`, `"groups":1`, `"id":"replica-0"`, `"groups":2`)
	other.expect("GET /api/v1/overview?search=STUCK&status=firing", 200, `"matched":1,`, `"group":"stuck"`)
	if body := other.expect("GET /api/v1/groups?unowned=true", 200, `"group":"app-000"`); strings.Contains(body, "stuck") {
		t.Errorf("a route owns stuck: %s", body)
	}
}

func TestEveryReplicaHeedsAQuestionsParameters(t *testing.T) {
	owner := newSite(t).loaded()
	other := newSite(t).withGroups(0, 2)
	replicate(t, owner, other)
	other.expect("GET /api/v1/groups?team=nobody", 200, `"groups":[]`)
	other.expect("GET /api/v1/alerts?owner=group=stuck", 200, `"group":"stuck"`)
	other.expect("GET /api/v1/alerts?team=nobody", 200, `"alerts":[]`)
	other.expect("GET /api/v1/troubles?group=app-000", 200, `"matched":0`)
	other.expect("GET /api/v1/troubles?limit=0", 200, `"matched":1,"paging":1,"incidents":0,"troubles":[]`)
	other.expect("GET /api/v1/overview?team=nobody", 200, `"matched":0`)
}

func TestAPageOfTheOverviewIsMergedFromEveryReplica(t *testing.T) {
	even := newSite(t).withGroups(0, 200)
	odd := newSite(t).withGroups(1, 200)
	replicate(t, even, odd)
	body := odd.expect("GET /api/v1/overview?page=1", 200, `"matched":200`, `"app-050"`, `"app-051"`, `"app-099"`)
	if rows := strings.Count(body, `"group":`); rows != query.PageSize {
		t.Errorf("the page has %d groups", rows)
	}
	odd.expect("GET /api/v1/overview?page=9", 200, `"page":3`, `"app-150"`, `"app-199"`)
}

func TestAReplicaThatIsDownIsNotTakenToHaveNoGroups(t *testing.T) {
	owner := newSite(t).loaded()
	other := newSite(t).withGroups(0, 2)
	servers := replicate(t, owner, other)
	servers[0].Close()
	other.expect("GET /api/v1/groups/stuck", 503, "does not answer")
	other.expect("GET /api/v1/groups/app-000", 200)
	other.expect("GET /api/v1/groups", 200, `"group":"app-000"`, `"missing":["the replica at`)
	for _, route := range []string{"alerts", "overview", "troubles"} {
		other.expect("GET /api/v1/"+route, 200, `"missing":["the replica at`)
	}
}

// ownRoutes answer from what one replica has, and so ask no other. Every replica has all the silences.
var ownRoutes = []string{"/api/v1/replicas", "/api/v1/fleet", "/api/v1/exports", "/api/v1/threads/{key}", "/api/v1/incident-parts", "/api/v1/silences"}

// The test goes through the server's own list of routes, so it holds a new question to this too.
func TestNoAnswerLeavesOutAReplicaWithoutSayingSo(t *testing.T) {
	_, compiler := openAPI(t)
	owner := newSite(t).loaded()
	other := newSite(t).withGroups(0, 2)
	servers := replicate(t, owner, other)
	servers[0].Close()
	why := "the replica at " + servers[0].URL + " does not answer"

	for pattern, methods := range other.routes() {
		path := strings.ReplaceAll(pattern, "...", "")
		if methods[http.MethodGet] == nil || slices.Contains(ownRoutes, path) {
			continue
		}
		target := strings.NewReplacer("{group}", "stuck", "{id}", "20260131-030000-00000000").Replace(path)
		request := "GET " + target + "?expr=lag>1&matcher=group=stuck"
		var body string
		switch {
		case path == "/api/v1/status": // it has a row for each replica
			body = other.expect(request, 200, `"replicas":[`, `"error":"`+why)
		case target != path && path != "/api/v1/series/{group}": // the one group or incident may be on that replica
			other.expect(request, 503, why)
			continue
		default:
			body = other.expect(request, 200, `"missing":["`+why)
		}
		checkSchema(t, compiler, http.MethodGet, path, body)
	}
}
