package notifiers

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Signature names a way of signing a webhook's requests.
type Signature string

// The signatures. With a secret and no choice, it is StandardWebhooks.
const (
	StandardWebhooks Signature = "standard"
	DingTalk         Signature = "dingtalk"
	Feishu           Signature = "feishu"
)

type signedRequest struct {
	url, id string
	header  http.Header
	body    []byte // a JSON object
}

// A signer is called for each attempt, since every scheme refuses an old time.
type signer func(*signedRequest, time.Time)

func mac(key, message string) string {
	h := hmac.New(sha256.New, []byte(key))
	h.Write([]byte(message))
	return base64.StdEncoding.EncodeToString(h.Sum(nil))
}

func newSigner(scheme Signature, key secret) (signer, error) {
	switch {
	case key() == "":
		return func(*signedRequest, time.Time) {}, nil
	case scheme == DingTalk:
		return func(r *signedRequest, now time.Time) {
			u, _ := url.Parse(r.url) // it has been checked
			query, stamp := u.Query(), strconv.FormatInt(now.UnixMilli(), 10)
			query.Set("timestamp", stamp)
			query.Set("sign", mac(key(), stamp+"\n"+key()))
			u.RawQuery = query.Encode()
			r.url = u.String()
		}, nil
	case scheme == Feishu:
		return func(r *signedRequest, now time.Time) {
			fields, stamp := map[string]any{}, strconv.FormatInt(now.Unix(), 10)
			_ = json.Unmarshal(r.body, &fields) // it has just been marshalled
			fields["timestamp"], fields["sign"] = stamp, mac(stamp+"\n"+key(), "")
			r.body, _ = json.Marshal(fields)
		}, nil
	case scheme != "" && scheme != StandardWebhooks:
		return nil, fmt.Errorf("unknown signature %.40q; use standard, dingtalk or feishu", scheme)
	}
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(key(), "whsec_"))
	if err != nil || len(decoded) < 24 || len(decoded) > 64 {
		return nil, errors.New(`the signing secret must be whsec_ and the base64 of 24 to 64 bytes, such as "openssl rand -base64 32" gives`)
	}
	return func(r *signedRequest, now time.Time) {
		stamp := strconv.FormatInt(now.Unix(), 10)
		r.header.Set("Webhook-Id", r.id)
		r.header.Set("Webhook-Timestamp", stamp)
		r.header.Set("Webhook-Signature", "v1,"+mac(string(decoded), r.id+"."+stamp+"."+string(r.body)))
	}, nil
}
