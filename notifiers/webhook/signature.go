package webhook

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

	"lagwatch/notifiers"
)

type signedRequest struct {
	url, id string
	header  http.Header
	body    []byte // a JSON object
}

// A signer signs a request. It is called again for each attempt, since every scheme rejects an old timestamp.
type signer func(*signedRequest, time.Time)

func mac(key, message string) string {
	h := hmac.New(sha256.New, []byte(key))
	h.Write([]byte(message))
	return base64.StdEncoding.EncodeToString(h.Sum(nil))
}

func newSigner(scheme string, key notifiers.Secret) (signer, error) {
	if key() == "" {
		return func(*signedRequest, time.Time) {}, nil
	}

	switch scheme {
	case "", "standard":
		return newStandardSigner(key)
	case "dingtalk":
		return newDingTalkSigner(key), nil
	case "feishu":
		return newFeishuSigner(key), nil
	default:
		return nil, fmt.Errorf("unknown signature %.40q; use standard, dingtalk or feishu", scheme)
	}
}

// newStandardSigner puts the signature in headers, as https://www.standardwebhooks.com specifies.
func newStandardSigner(key notifiers.Secret) (signer, error) {
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(key(), "whsec_"))
	if err != nil || len(decoded) < 24 || len(decoded) > 64 {
		return nil, errors.New(`the signing secret must be whsec_ and the base64 of 24 to 64 bytes, ` +
			`such as "openssl rand -base64 32" gives`)
	}

	return func(r *signedRequest, now time.Time) {
		stamp := strconv.FormatInt(now.Unix(), 10)
		r.header.Set("Webhook-Id", r.id)
		r.header.Set("Webhook-Timestamp", stamp)
		r.header.Set("Webhook-Signature", "v1,"+mac(string(decoded), r.id+"."+stamp+"."+string(r.body)))
	}, nil
}

// newDingTalkSigner puts the signature in the query.
func newDingTalkSigner(key notifiers.Secret) signer {
	return func(r *signedRequest, now time.Time) {
		u, _ := url.Parse(r.url) // New has checked it
		stamp := strconv.FormatInt(now.UnixMilli(), 10)
		query := u.Query()
		query.Set("timestamp", stamp)
		query.Set("sign", mac(key(), stamp+"\n"+key()))
		u.RawQuery = query.Encode()
		r.url = u.String()
	}
}

// newFeishuSigner puts the signature in the body. Feishu really does sign an empty message, and has the
// timestamp in the key.
func newFeishuSigner(key notifiers.Secret) signer {
	return func(r *signedRequest, now time.Time) {
		fields := map[string]any{}
		_ = json.Unmarshal(r.body, &fields) // the body has just been marshalled
		stamp := strconv.FormatInt(now.Unix(), 10)
		fields["timestamp"] = stamp
		fields["sign"] = mac(stamp+"\n"+key(), "")
		r.body, _ = json.Marshal(fields)
	}
}
