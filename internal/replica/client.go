package replica

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"lagwatch/internal/text/input"
	"lagwatch/notifiers/webclient"
)

// IDHeader is the response header in which a replica gives its id. It exposes a URL that leads to
// some other server.
const IDHeader = "X-Lagwatch-Replica"

const (
	maxAnswerBytes = 128 << 20
	// peerTimeout bounds connecting to another replica, and asking it for its view.
	peerTimeout = 2 * time.Second
)

// A Client reads other replicas' APIs.
type Client struct {
	http   *http.Client
	access webclient.Access
	id     string // of this replica
	key    ed25519.PrivateKey

	proving sync.Mutex // so that no proof is worked out twice
	proofs  *lru.Cache[string, string]
}

// NewClient makes a client with the TLS settings, username and password of access.
func NewClient(access webclient.Access) *Client {
	const maxProofs = 1000
	proofs, _ := lru.New[string, string](maxProofs) // it fails only for a size below 1
	_, key, _ := ed25519.GenerateKey(nil)           // the system's randomness does not fail

	// A replica that hangs stays in the group until its session ends, and must not hold up a dashboard for so long.
	transport := &http.Transport{
		TLSClientConfig:       access.TLS,
		DialContext:           (&net.Dialer{Timeout: peerTimeout}).DialContext,
		TLSHandshakeTimeout:   peerTimeout,
		ResponseHeaderTimeout: 4 * time.Second,
		IdleConnTimeout:       time.Minute,
	}
	return &Client{key: key, proofs: proofs, access: access, http: &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       30 * time.Second,
	}}
}

// An Answer is one replica's reply. Found is false if the replica has no such cluster or group, or did not answer.
type Answer[T any] struct {
	Peer
	Body  T
	Found bool
	Err   error
}

// Gather asks some replicas at once, each about its own shards only. The answers are in the order of peers.
func Gather[T any](ctx context.Context, c *Client, peers []Peer, path string, query url.Values) []Answer[T] {
	return askAll[T](ctx, c, peers, peerRequest{method: http.MethodGet, path: path, query: query})
}

// Tell is Gather for a change, which is posted as JSON, and signed.
func Tell[T any](ctx context.Context, c *Client, peers []Peer, path string, change any) []Answer[T] {
	body, _ := json.Marshal(change) // none of lagwatch's requests can fail to encode
	return askAll[T](ctx, c, peers, peerRequest{method: http.MethodPost, path: path, body: body})
}

type peerRequest struct {
	method, path string
	query        url.Values
	body         []byte
}

func askAll[T any](ctx context.Context, c *Client, peers []Peer, r peerRequest) []Answer[T] {
	local := url.Values{}
	maps.Copy(local, r.query)
	local.Set("local", "true")
	r.query = local

	answers := make([]Answer[T], len(peers))
	var asking sync.WaitGroup
	for i, peer := range peers {
		asking.Go(func() {
			a := &answers[i]
			a.Peer = peer
			a.Found, a.Err = c.ask(ctx, peer, r, &a.Body)
			if a.Err != nil {
				a.Err = fmt.Errorf("the replica at %s %w", peer.URL, a.Err)
			}
		})
	}
	asking.Wait()
	return answers
}

// ask decodes a peer's JSON into body. Its errors are worded to follow "the replica at URL".
func (c *Client) ask(ctx context.Context, peer Peer, r peerRequest, body any) (found bool, err error) {
	req, err := http.NewRequestWithContext(ctx, r.method, peer.URL+r.path+"?"+r.query.Encode(), bytes.NewReader(r.body))
	if err != nil {
		return false, errors.New("has an address that is no URL; check its --replica-url")
	}
	if !c.knowsPassword(peer) {
		return false, errors.New("has not shown that it knows the password, so it is not asked; " +
			"give all replicas the same replica.basic_auth and release, and check who may join their group")
	}
	if r.method != http.MethodGet {
		req.Header.Set(signatureHeader, c.sign(peer, r.path, r.body))
	}
	if c.access.Username != "" {
		req.SetBasicAuth(c.access.Username, c.access.Password)
	}

	resp, err := c.http.Do(req)
	if err != nil {
		return false, fmt.Errorf("does not answer (%w); check that it is up, and its --listen and --replica-url",
			errors.Unwrap(err))
	}
	defer resp.Body.Close()

	switch {
	case resp.StatusCode == http.StatusUnauthorized && resp.Header.Get(IDHeader) == "":
		return false, errors.New("wants a password; give one under replica.basic_auth in the config")
	case resp.Header.Get(IDHeader) != peer.ID:
		return false, errors.New("is not the one that answers there; " +
			"give each replica a --listen and --replica-url that the others can reach")
	case resp.StatusCode == http.StatusNotFound:
		return false, nil
	}

	data, err := input.ReadAll(resp.Body, maxAnswerBytes)
	if errors.As(err, new(input.TooLarge)) {
		return false, fmt.Errorf("gave an answer that is %w; ask about fewer groups, or add replicas", err)
	}
	if resp.StatusCode != http.StatusOK || err != nil || json.Unmarshal(data, body) != nil {
		return false, fmt.Errorf("gave no usable answer (status %d); see its log", resp.StatusCode)
	}
	return true, nil
}
