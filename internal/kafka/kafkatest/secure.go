package kafkatest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// A Secured is one broker with an authorizer. Its PLAINTEXT listener is for a superuser.
type Secured struct {
	*Cluster
	*Authority
	SASL string // the address of the listener with SASL over TLS, whose logins last two seconds
	MTLS string // the address of the listener that requires a client certificate
}

// StartSecured runs a secured broker until the test ends. Under SASL/PLAIN it knows the users "plain" and
// "poller", both with the password 5ECRET.
func StartSecured(t testing.TB) *Secured {
	t.Helper()
	s := &Secured{Authority: NewAuthority(t), SASL: FreeAddr(t), MTLS: FreeAddr(t)}
	listeners := "PLAINTEXT://$PLAINTEXT,SASL://" + s.SASL + ",MTLS://" + s.MTLS
	s.Cluster = Start(t, 1,
		"listeners="+listeners+",CONTROLLER://$CONTROLLER",
		"advertised.listeners="+listeners,
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL:SASL_SSL,MTLS:SSL",

		"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
		"connections.max.reauth.ms=2000",
		jaasSetting("plain", `plain.PlainLoginModule required user_plain="5ECRET" user_poller="5ECRET";`),
		jaasSetting("scram-sha-256", "scram.ScramLoginModule required;"),
		jaasSetting("scram-sha-512", "scram.ScramLoginModule required;"),
		jaasSetting("oauthbearer", `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`),

		"ssl.keystore.type=PEM",
		"ssl.keystore.location="+s.Issue("broker"),
		"ssl.truststore.type=PEM",
		"ssl.truststore.location="+s.File,
		"listener.name.mtls.ssl.client.auth=required",

		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"super.users=User:ANONYMOUS",
	)
	return s
}

// jaasSetting gives the SASL listener a login module for one mechanism.
func jaasSetting(mechanism, module string) string {
	return "listener.name.sasl." + mechanism + ".sasl.jaas.config=org.apache.kafka.common.security." + module
}

// An Authority issues certificates for 127.0.0.1.
type Authority struct {
	File string // the path of its own certificate

	t    testing.TB
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// NewAuthority makes a certificate authority that nothing trusts yet.
func NewAuthority(t testing.TB) *Authority {
	a := &Authority{t: t}
	der, key := a.sign(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "test authority"},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	})
	a.key = key
	a.cert, _ = x509.ParseCertificate(der) // it has just been made
	a.File = a.write(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return a
}

// Issue returns the path of a PEM file with a key and its certificate.
func (a *Authority) Issue(name string) string {
	der, key := a.sign(&x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
	})
	private, _ := x509.MarshalPKCS8PrivateKey(key) // it has just been made
	return a.write(&pem.Block{Type: "PRIVATE KEY", Bytes: private}, &pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// sign makes a key for a certificate, and signs the certificate. The first is self-signed: it is the authority's own.
func (a *Authority) sign(cert *x509.Certificate) ([]byte, *ecdsa.PrivateKey) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		a.t.Fatal(err)
	}
	cert.NotBefore = time.Now().Add(-time.Hour)
	cert.NotAfter = time.Now().Add(24 * time.Hour)

	parent := a.cert
	signer := a.key
	if parent == nil {
		parent = cert
		signer = key
	}
	der, err := x509.CreateCertificate(rand.Reader, cert, parent, key.Public(), signer)
	if err != nil {
		a.t.Fatal(err)
	}
	return der, key
}

func (a *Authority) write(blocks ...*pem.Block) string {
	var text []byte
	for _, block := range blocks {
		text = append(text, pem.EncodeToMemory(block)...)
	}
	path := filepath.Join(a.t.TempDir(), "certificate.pem")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		a.t.Fatal(err)
	}
	return path
}
