package kerberos

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestAConfAsPeopleWriteIt(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "conf.d", "site"), "[libdefaults]\r\ndefault_realm = A.TEST\r\n[realms]\r\nA.TEST = {\r\nkdc = one\r\n}\r\n")
	writeFile(t, filepath.Join(dir, "conf.d", "site.rpmsave"), "[realms]\nA.TEST = {\nkdc = backup\n}")
	path := writeFile(t, filepath.Join(dir, "krb5.conf"), `# managed centrally
includedir `+dir+`/conf.d/
includedir `+dir+`/missing/
[libdefaults]
  default_realm = LATER.TEST
  dns_canonicalize_hostname = fallback
  dns_lookup_kdc = off
  clockskew = 600 ; seconds
  default_ccache_name = KEYRING:persistent:%{uid}
[realms]
  A.TEST =
  {
    auth_to_local = RULE:[2:$1@$0](.*@A.TEST)s/@.*//
    auth_to_local_names = {
      kdc = nobody
    }
    # kdc = retired
    kdc = "two:750"   # the standby
    kdc = [2001:db8::1]
  }
[appdefaults]
  pam = {
    clockskew = 1
  }
[domain_realm]
  .a.test = A.TEST
  b.a.test = B.TEST
`)
	t.Setenv("KRB5_CONFIG", filepath.Join(dir, "absent")+string(filepath.ListSeparator)+path)
	c, err := loadConf("")
	must(t, err)

	var kdcs []string
	for _, addr := range c.kdcs("A.TEST") {
		kdcs = append(kdcs, withPort(addr))
	}
	got := []any{c.setting("default_realm"), kdcs, c.mayAskDNS(), c.clockSkew(), c.realmOf("x.y.a.test"), c.realmOf("x.b.a.test"), c.realmOf("test")}
	want := []any{"A.TEST", []string{"one:88", "two:750", "[2001:db8::1]:88"}, false, 10 * time.Minute, "A.TEST", "B.TEST", ""}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAConfHasLimits(t *testing.T) {
	for text, want := range map[string]string{
		"include krb5.conf":            "includes itself",
		strings.Repeat("a = {\n", 100): "nests more than 10",
		strings.Repeat("#", 1<<20+1):   "larger than 1 MiB",
	} {
		_, err := loadConf(writeFile(t, filepath.Join(t.TempDir(), "krb5.conf"), text))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
