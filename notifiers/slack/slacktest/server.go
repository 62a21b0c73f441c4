// Package slacktest stands in for Slack in tests: the Web API that lagwatch calls, uploads, and Socket Mode.
// It listens on loopback, and fails its test for a request that breaks one of Slack's documented limits.
package slacktest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// The tokens that the server takes, and the one channel that it has. An app token may have any suffix.
const (
	BotToken  = "xoxb-5ECRET"
	UserToken = "xoxp-5ECRET"
	AppToken  = "xapp-5ECRET"
	Channel   = "#kafka"
	channelID = "C1"
)

// A Server is one workspace, with one app. It is safe for concurrent use.
type Server struct {
	URL string // the api_url
	t   testing.TB

	mu       sync.Mutex
	scopes   string
	refusals map[string]string        // the error code, by method
	holds    map[string]chan struct{} // by method
	calls    map[string]int           // by method
	messages []Message
	uploads  [][]byte // a file's id is its index
	sockets  []*socket
	others   int // the sockets that the app has elsewhere
	clicks   int
}

// Start runs a server until the test ends.
func Start(t testing.TB) *Server {
	s := &Server{
		t:        t,
		scopes:   "chat:write,files:write,channels:read,groups:read",
		refusals: map[string]string{},
		holds:    map[string]chan struct{}{},
		calls:    map[string]int{},
	}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /api/{method}", s.serveAPI)
	routes.HandleFunc("POST /upload/{file}", s.serveUpload)
	routes.HandleFunc("GET /socket", s.serveSocket)
	server := httptest.NewServer(routes)
	s.URL = server.URL + "/api"
	t.Cleanup(server.Close)
	t.Cleanup(s.HangUp)
	return s
}

// SetScopes replaces those of the bot's token, which are separated by commas.
func (s *Server) SetScopes(scopes string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scopes = scopes
}

// Refuse makes a method answer with an error code. With "", it works again.
func (s *Server) Refuse(method, code string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusals[method] = code
}

// Hold makes a method hang until release is called, or the test ends.
func (s *Server) Hold(method string) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	released := make(chan struct{})
	s.holds[method] = released
	release = sync.OnceFunc(func() { close(released) })
	s.t.Cleanup(release)
	return release
}

// Calls counts the requests for a method, whether or not they have been answered.
func (s *Server) Calls(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[method]
}

// An answer is the JSON of a response, without its field ok.
type answer map[string]any

func refusal(code string) answer { return answer{"error": code} }

var neededScopes = map[string]string{"chat": "chat:write", "files": "files:write"}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	method := r.PathValue("method")
	s.mu.Lock()
	s.calls[method]++
	released := s.holds[method]
	s.mu.Unlock()
	if released != nil {
		<-released
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	body := s.call(method, r)
	body["ok"] = body["error"] == nil
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-OAuth-Scopes", s.scopes)
	_ = json.NewEncoder(w).Encode(body) // a client that has gone needs no answer
}

func (s *Server) call(method string, r *http.Request) answer {
	family, _, _ := strings.Cut(method, ".")
	bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch {
	case s.refusals[method] != "":
		return refusal(s.refusals[method])
	case method == "apps.connections.open" && strings.HasPrefix(bearer, AppToken):
		return answer{"url": "ws://" + r.Host + "/socket?ticket=" + bearer}
	case method == "auth.test" && r.FormValue("token") == UserToken:
		return answer{"user": "someone", "user_id": "U1", "team": "Example"}
	case r.FormValue("token") != BotToken:
		return refusal("invalid_auth")
	case !strings.Contains(s.scopes, neededScopes[family]):
		return refusal("missing_scope")
	}

	switch method {
	case "auth.test":
		return answer{"user": "lagwatch", "user_id": "U0", "bot_id": "B0", "team": "Example"}
	case "users.conversations":
		return listChannels(r.FormValue("cursor"))
	case "chat.postMessage", "chat.postEphemeral":
		return s.post(r)
	case "chat.update":
		return s.update(r)
	case "files.getUploadURLExternal":
		s.uploads = append(s.uploads, nil)
		id := fmt.Sprint(len(s.uploads) - 1)
		return answer{"file_id": id, "upload_url": "http://" + r.Host + "/upload/" + id}
	case "files.completeUploadExternal":
		return s.share(r)
	default:
		return refusal("unknown_method")
	}
}

// listChannels has the channel on its second page.
func listChannels(cursor string) answer {
	if cursor == "" {
		return answer{"channels": []answer{{"id": "C0", "name": "general"}}, "response_metadata": answer{"next_cursor": "more"}}
	}
	return answer{"channels": []answer{{"id": channelID, "name": Channel[1:]}}}
}

func (s *Server) add(m Message) string {
	m.TS = fmt.Sprintf("1.%06d", len(s.messages)+1)
	s.messages = append(s.messages, m)
	return m.TS
}

func (s *Server) post(r *http.Request) answer {
	if channel := r.FormValue("channel"); channel != Channel && channel != channelID {
		return refusal("channel_not_found")
	}
	m := Message{ThreadTS: r.FormValue("thread_ts"), OnlyFor: r.FormValue("user"), Text: r.FormValue("text"), Blocks: s.readBlocks(r)}
	return answer{"channel": channelID, "ts": s.add(m)}
}

func (s *Server) update(r *http.Request) answer {
	i := slices.IndexFunc(s.messages, func(m Message) bool { return m.TS == r.FormValue("ts") })
	if i < 0 || r.FormValue("channel") != channelID {
		return refusal("message_not_found")
	}
	if len(r.FormValue("text")) > 4000 { // bytes, where a post counts characters
		return refusal("msg_too_long")
	}
	s.messages[i].Text = r.FormValue("text")
	s.messages[i].Blocks = s.readBlocks(r)
	return answer{"channel": channelID, "ts": s.messages[i].TS}
}

func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request) {
	var id int
	_, _ = fmt.Sscan(r.PathValue("file"), &id) // the server made the address itself
	file, _, err := r.FormFile("file")
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	defer file.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.uploads[id], _ = io.ReadAll(file) // FormFile has read it all
}

func (s *Server) share(r *http.Request) answer {
	var files []struct {
		ID    int `json:"id,string"`
		Title string
	}
	if json.Unmarshal([]byte(r.FormValue("files")), &files) != nil || len(files) != 1 || r.FormValue("channel_id") != channelID {
		return refusal("invalid_arguments")
	}
	s.add(Message{ThreadTS: r.FormValue("thread_ts"), Text: files[0].Title, File: s.uploads[files[0].ID]})
	return answer{"files": []answer{{"id": fmt.Sprint(files[0].ID)}}}
}
