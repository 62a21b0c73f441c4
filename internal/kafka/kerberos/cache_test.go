package kerberos

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/internal/kafka/kafkatest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func cacheFor(conf, principal, keytab string) *cache {
	read := func() ([]byte, error) { return os.ReadFile(keytab) }
	return newCache(Config{Principal: principal, Service: "kafka", Keytab: read, ConfFile: conf})
}

func wantFailure(t *testing.T, c *cache, host, want string) {
	t.Helper()
	if _, err := c.get(t.Context(), host); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

// awaitOther waits for a ticket that is not the given one.
func awaitOther(t *testing.T, c *cache, old *ticket) (got *ticket) {
	t.Helper()
	kafkatest.Eventually(t, func() (err error) {
		got, err = c.get(t.Context(), "broker")
		if err == nil && got == old {
			return fmt.Errorf("still the ticket that expires at %v", old.expiresAt)
		}
		return err
	})
	return got
}

func TestTicketsOutlastAnOutageAndFollowARotatedKeytab(t *testing.T) {
	t.Parallel()
	kdc := kafkatest.StartKDC(t)
	kdc.Add("kafka/broker", "-maxlife", "6 seconds")
	keytab := kdc.Add("lagwatch", "+requires_preauth")
	c := cacheFor(kdc.Conf, "lagwatch", keytab)
	first := awaitOther(t, c, nil)

	kdc.Stop()
	time.Sleep(time.Until(first.renewAt))
	if got, err := c.get(t.Context(), "broker"); got != first {
		t.Fatalf("a ticket that is still valid was not used: %v", err)
	}
	time.Sleep(time.Until(first.expiresAt))
	wantFailure(t, c, "broker", "cannot reach a KDC of the realm LAGWATCH.TEST")

	must(t, os.Rename(kdc.Rekey("lagwatch"), keytab))
	kdc.Start()
	if second := awaitOther(t, c, first); time.Until(second.expiresAt) < time.Second {
		t.Errorf("the new ticket expires at %v", second.expiresAt)
	}
}

func TestOnlyATicketThatTheBrokerRefusesIsReplacedEarly(t *testing.T) {
	t.Parallel()
	kdc := kafkatest.StartKDC(t)
	kdc.Add("kafka/broker")
	c := cacheFor(kdc.Conf, "lagwatch", kdc.Add("lagwatch"))
	first := awaitOther(t, c, nil)
	for start := time.Now(); time.Since(start) < fetchPause+time.Second; time.Sleep(100 * time.Millisecond) {
		c.noteAccepted("broker")
		if got, err := c.get(t.Context(), "broker"); got != first {
			t.Fatalf("an accepted ticket was replaced: %v", err)
		}
	}
	awaitOther(t, c, first)
}

func TestAStaleKeyIsTriedOnceUntilTheKeytabChanges(t *testing.T) {
	t.Parallel()
	kdc := kafkatest.StartKDC(t)
	kdc.Add("kafka/broker")
	keytab := kdc.Add("lagwatch", "+requires_preauth")
	fresh := kdc.Rekey("lagwatch")
	c := cacheFor(kdc.Conf, "lagwatch", keytab)
	for _, host := range []string{"a", "b", "c"} {
		wantFailure(t, c, host, "version 2 of the key of lagwatch@LAGWATCH.TEST is stale")
	}
	otherCluster := cacheFor(kdc.Conf, "lagwatch", keytab)
	wantFailure(t, otherCluster, "a", "is stale")
	if n := strings.Count(kdc.Log(), "PREAUTH_FAILED"); n != 1 {
		t.Errorf("%d failed logins:\n%s", n, kdc.Log())
	}

	must(t, os.Rename(fresh, keytab))
	_, err := c.get(t.Context(), "broker")
	must(t, err)
}

func TestRealmsAsTheyAreSetUp(t *testing.T) {
	t.Parallel()
	kdc := kafkatest.StartKDC(t)
	kdc.Add("kafka/broker")
	keytab := kdc.Add("lagwatch/host", "+requires_preauth")
	confWith := func(text string) string {
		return writeFile(t, filepath.Join(t.TempDir(), "krb5.conf"), text+"\ninclude "+kdc.Conf)
	}

	t.Run("the first KDC is silent", func(t *testing.T) {
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer silent.Close()
		conf := confWith("[realms]\nLAGWATCH.TEST = {\nkdc = " + silent.Addr().String() + "\n}")
		start := time.Now()
		_, err = cacheFor(conf, "lagwatch/host", keytab).get(t.Context(), "broker")
		if err != nil || time.Since(start) > kdcTimeout {
			t.Errorf("%v after %v", err, time.Since(start))
		}
	})

	t.Run("the KDC is asked over UDP", func(t *testing.T) {
		client, err := newClient(cacheFor(kdc.Conf, "lagwatch/host", keytab).config)
		must(t, err)
		client.lastKDC = endpoint{"udp", kdc.Addr}
		if _, err := client.login(t.Context()); err != nil || client.lastKDC.network != "udp" {
			t.Errorf("%v from %v", err, client.lastKDC)
		}
	})

	t.Run("the broker is in another realm", func(t *testing.T) {
		kdc.AdminOf(kafkatest.TrustingRealm, "addprinc", "-randkey", "kafka/a.far.test")
		c := cacheFor(confWith("[domain_realm]\n.far.test = BROKERS.TEST\n.alien.test = ALIEN.TEST"), "lagwatch/host", keytab)
		got, err := c.get(t.Context(), "a.far.test")
		if err != nil || got.sealed.Realm != kafkatest.TrustingRealm || got.clientRealm != kafkatest.Realm {
			t.Errorf("got %v", err)
		}
		wantFailure(t, c, "a.alien.test", "does not trust LAGWATCH.TEST")
	})

	t.Run("the keytab has a key that the KDC has yet to get", func(t *testing.T) {
		current := kdc.Add("early", "+requires_preauth")
		other := kafkatest.StartKDC(t)
		other.Add("early")
		other.Admin("ktadd", "-k", current, "early")
		_, err := cacheFor(kdc.Conf, "early", current).get(t.Context(), "broker")
		must(t, err)
	})

	t.Run("the keytab has only SHA-2 ciphers", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "keytab")
		kdc.Add("modern", "+requires_preauth")
		kdc.Admin("ktadd", "-k", path, "-e", "aes256-cts-hmac-sha384-192:normal", "modern")
		_, err := cacheFor(kdc.Conf, "modern", path).get(t.Context(), "broker")
		must(t, err)
	})

	t.Run("a damaged keytab is never quoted", func(t *testing.T) {
		data, err := os.ReadFile(keytab)
		must(t, err)
		keys, err := readKeys(data, "lagwatch/host@LAGWATCH.TEST")
		must(t, err)
		for size := range data {
			for _, damaged := range [][]byte{data[:size], slices.Concat(data[:size], []byte{0xff}, data[size+1:])} {
				_, err := readKeys(damaged, "other@LAGWATCH.TEST")
				if err == nil || bytes.Contains([]byte(err.Error()), keys[0].choose(nil).KeyValue) {
					t.Fatalf("at byte %d: %q", size, err)
				}
			}
		}
	})
}

func TestClockSkewIsNamed(t *testing.T) {
	t.Parallel()
	kdc := kafkatest.StartKDC(t)
	faketime := kafkatest.Need(t, kafkatest.Faketime)
	kdc.Add("kafka/broker")
	keytabs := map[string]string{"careful": kdc.Add("careful", "+requires_preauth"), "plain": kdc.Add("plain")}
	for _, offset := range []string{"+20m", "-20m"} {
		kdc.Stop()
		kdc.Start("LD_PRELOAD="+faketime, "FAKETIME="+offset)
		for name, keytab := range keytabs {
			wantFailure(t, cacheFor(kdc.Conf, name, keytab), "broker", "are 20m0s apart")
		}
	}
}
