package kerberos

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/types"

	"lagwatch/internal/text/human"
)

// maxKeyVersions is how many of a principal's newest key versions are tried.
const maxKeyVersions = 2

// aesCiphers are the only ones used. The older ones are deprecated, and need tokens of another form.
var aesCiphers = []int32{
	etypeID.AES256_CTS_HMAC_SHA1_96,
	etypeID.AES128_CTS_HMAC_SHA1_96,
	etypeID.AES256_CTS_HMAC_SHA384_192,
	etypeID.AES128_CTS_HMAC_SHA256_128,
}

// A keyVersion is one version of a principal's key, with an entry for each cipher. It has at least one.
type keyVersion struct {
	number uint32
	keytab *keytab.Keytab
}

// readKeys returns the newest versions of a principal's key, newest first.
func readKeys(data []byte, principal string) ([]keyVersion, error) {
	all := parseKeytab(data)
	if all == nil {
		return nil, errors.New("the keytab file is not a keytab, or is damaged; " +
			"export one with kadmin's ktadd or with ktpass, and copy it as binary, not as base64")
	}

	versions := map[uint32]*keytab.Keytab{}
	principals := map[string]bool{}
	for _, entry := range all.Entries {
		name := human.Printable(human.Shorten(entry.Principal.String(), 256))
		principals[name] = true
		if name != principal || !slices.Contains(aesCiphers, entry.Key.KeyType) {
			continue
		}
		if versions[entry.KVNO] == nil {
			versions[entry.KVNO] = keytab.New()
		}
		versions[entry.KVNO].Entries = append(versions[entry.KVNO].Entries, entry)
	}

	switch {
	case len(principals) == 0:
		return nil, fmt.Errorf("the keytab is empty; export the key of %s into it", principal)
	case !principals[principal]:
		return nil, fmt.Errorf("the keytab has no key for %s, only for %s; use such a username, in the same case, or another keytab",
			principal, human.List(slices.Sorted(maps.Keys(principals)), 5))
	case len(versions) == 0:
		return nil, fmt.Errorf("the keytab has no AES key for %s; export it again with aes256-cts-hmac-sha1-96", principal)
	}

	var keys []keyVersion
	for _, number := range slices.Backward(slices.Sorted(maps.Keys(versions))) {
		keys = append(keys, keyVersion{number, versions[number]})
	}
	return keys[:min(len(keys), maxKeyVersions)], nil
}

// parseKeytab returns nil for anything but a keytab. gokrb5's errors can quote the keys, and it panics on a negative length.
func parseKeytab(data []byte) *keytab.Keytab {
	defer func() { _ = recover() }()
	parsed := keytab.New()
	if parsed.Unmarshal(data) != nil {
		return nil
	}
	return parsed
}

func (v keyVersion) ciphers() (ciphers []int32) {
	for _, entry := range v.keytab.Entries {
		ciphers = append(ciphers, entry.Key.KeyType)
	}
	return ciphers
}

// choose returns the key for the first of some ciphers that has one, or else any key.
func (v keyVersion) choose(wanted []int32) types.EncryptionKey {
	for _, cipher := range wanted {
		if i := slices.Index(v.ciphers(), cipher); i >= 0 {
			return v.keytab.Entries[i].Key
		}
	}
	return v.keytab.Entries[0].Key
}
