package replica

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Anyone who may join the Kafka group can give any address as a replica's. So the API token is never sent to a replica:
// a change that is passed on is signed instead, with a key that its sender made at its start. The password is sent only to
// a replica that has shown that it knows it already.

const (
	// signatureHeader holds the sender's id, the time, and the signature.
	signatureHeader = "X-Lagwatch-Signature"
	// signatureLasts allows for replicas' clocks to differ.
	signatureLasts = 5 * time.Minute
	// Everyone in the group sees the proofs, so guessing the password from one must be as slow as from a stored hash.
	proofRounds = 600_000
)

// credentials are what a replica tells the group, and the API leaves out. Both are in base64.
type credentials struct {
	Key   string `json:"key,omitempty"`   // public, of Ed25519
	Proof string `json:"proof,omitempty"` // that whoever gave this id, URL and key knows the password
}

// A credentialedPeer is a Peer as the group's protocol has it.
type credentialedPeer struct {
	ID  string `json:"id"`
	URL string `json:"url"`
	credentials
}

func peersFrom(members []credentialedPeer) []Peer {
	peers := make([]Peer, len(members))
	for i, m := range members {
		peers[i] = Peer{ID: m.ID, URL: m.URL, credentials: m.credentials}
	}
	return peers
}

// Introduce gives this replica the credentials by which the others are to know it. It must come before the client is used.
func (c *Client) Introduce(self Peer) Peer {
	c.id = self.ID
	self.credentials.Key = base64.StdEncoding.EncodeToString(c.key.Public().(ed25519.PublicKey))
	self.credentials.Proof = c.proofFor(self)
	return self
}

// proofFor is empty if there is no password.
func (c *Client) proofFor(p Peer) string {
	if c.access.Password == "" {
		return ""
	}
	c.proving.Lock()
	defer c.proving.Unlock()
	salt := fmt.Sprintf("%q %q %q", p.ID, p.URL, p.credentials.Key)
	proof, isKnown := c.proofs.Get(salt)
	if !isKnown {
		derived, _ := pbkdf2.Key(sha256.New, c.access.Password, []byte(salt), proofRounds, sha256.Size) // these sizes are valid
		proof = base64.StdEncoding.EncodeToString(derived)
		c.proofs.Add(salt, proof)
	}
	return proof
}

// knowsPassword is true of every peer if there is none.
func (c *Client) knowsPassword(p Peer) bool {
	return c.access.Password == "" || (p.credentials.Proof != "" && hmac.Equal([]byte(p.credentials.Proof), []byte(c.proofFor(p))))
}

// signed is what a signature covers. It names the receiver, so that a false one cannot pass the request on.
func signed(to, path, at string, body []byte) []byte {
	return fmt.Appendf(nil, "%q %q %q %s", to, path, at, body)
}

func (c *Client) sign(to Peer, path string, body []byte) string {
	at := time.Now().UTC().Format(time.RFC3339)
	return c.id + " " + at + " " + base64.StdEncoding.EncodeToString(ed25519.Sign(c.key, signed(to.ID, path, at, body)))
}

// IsSigned reports whether a request claims to be from a replica.
func IsSigned(r *http.Request) bool { return r.Header.Get(signatureHeader) != "" }

// IsFromPeer reports whether one of some replicas has signed a request with this body, for this replica.
func (c *Client) IsFromPeer(r *http.Request, body []byte, peers []Peer) bool {
	fields := strings.Fields(r.Header.Get(signatureHeader))
	i := slices.IndexFunc(peers, func(p Peer) bool { return len(fields) == 3 && p.ID == fields[0] })
	if i < 0 {
		return false
	}

	// Whatever cannot be read fails a check below.
	at, _ := time.Parse(time.RFC3339, fields[1])
	signature, _ := base64.StdEncoding.DecodeString(fields[2])
	key, _ := base64.StdEncoding.DecodeString(peers[i].credentials.Key)
	return len(key) == ed25519.PublicKeySize && time.Since(at).Abs() < signatureLasts &&
		ed25519.Verify(key, signed(c.id, r.URL.EscapedPath(), fields[1], body), signature) && c.knowsPassword(peers[i])
}
