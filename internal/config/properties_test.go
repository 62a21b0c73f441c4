package config

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/segmentio/kafka-go/sasl"

	"lagwatch/internal/kafka/kafkatest"
	"lagwatch/internal/text/input"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/offsets"
)

const (
	overTLS    = "bootstrap.servers=a:1\nsecurity.protocol=SSL\n"
	overSASL   = "bootstrap.servers=a:1\nsecurity.protocol=SASL_SSL\n"
	plainLogin = overSASL + "sasl.mechanism=PLAIN\nsasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required "
	kerberized = overSASL + "sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required "
	oauthLogin = overSASL + "sasl.mechanism=OAUTHBEARER\nsasl.jaas.config=a.OAuthBearerLoginModule required "
	providers  = "\nconfig.providers=f, e,d\nconfig.providers.f.class=a.FileConfigProvider\n" +
		"config.providers.e.class=a.EnvVarConfigProvider\nconfig.providers.d.class=a.DirectoryConfigProvider\n"
)

func openProperties(t *testing.T, dir, text string, own Cluster) offsets.Config {
	t.Helper()
	own.PropertiesFile = write(t, dir, "client.properties", text)
	source, err := own.Open()
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return source
}

// firstWords returns the mechanism and what it sends first, or the error.
func firstWords(t *testing.T, source offsets.Config) string {
	broker := &sasl.Metadata{Host: "b-1.a.kafka.eu-west-1.amazonaws.com"}
	_, message, err := source.SASL.Start(sasl.WithMetadata(t.Context(), broker))
	if err != nil {
		return err.Error()
	}
	return source.SASL.Name() + strings.NewReplacer("\x00", " ", "\x01", " ").Replace(string(message))
}

func TestTheLoginOfAPropertiesFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("KAFKA_USER", "env")
	write(t, dir, "secrets.properties", "password=filed")
	write(t, dir, "mounted", "mounted\n")
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"%s/%s/%s"}`, id, secret, r.FormValue("scope"))
	}))
	defer issuer.Close()
	endpoint := "\nsasl.oauthbearer.token.endpoint.url=" + issuer.URL + "\nsasl.login.callback.handler.class=a.secured.OAuthBearerLoginCallbackHandler\n"

	for _, c := range []struct {
		text string
		own  *SASL
		want string
	}{
		{plainLogin + "username='a' password='b';\nsession.timeout.ms=45000\nacks=all\nschema.registry.url=https://{{ SR_ENDPOINT }}\n" +
			"basic.auth.user.info={{ SR_API_KEY }}:{{ SR_API_SECRET }}\nschema.registry.ssl.keystore.location=none\nssl.client.auth=required", nil, "PLAIN a b"},
		{overSASL + "sasl.mechanisms=PLAIN\nsasl.username=a\nsasl.password=b", nil, "PLAIN a b"},
		{plainLogin + `username="$ConnectionString" password="Endpoint=sb://a/;Key=b=";`, nil, "PLAIN $ConnectionString Endpoint=sb://a/;Key=b="},
		{overSASL + "sasl.mechanism=scram-sha-512\nsasl.jaas.config=shaded.org.apache.kafka.ScramLoginModule required username=a password=b;", nil, "SCRAM-SHA-512n,,n=a,"},
		{plainLogin + `username="${e:KAFKA_USER}" password="${f:secrets.properties:password}${d:` + dir + `:mounted}${x:y}";` + providers, nil, "PLAIN env filedmounted${x:y}"},
		{oauthLogin + `clientId="a" clientSecret="b" scope="c d" extension_logicalCluster="e";` + endpoint, nil, "OAUTHBEARERn,, auth=Bearer a/b/c d logicalCluster=e"},
		{oauthLogin + ";" + endpoint + "sasl.oauthbearer.client.credentials.client.id=a\nsasl.oauthbearer.client.credentials.client.secret=b\nsasl.oauthbearer.scope=c",
			nil, "OAUTHBEARERn,, auth=Bearer a/b/c "},
		{oauthLogin + `oauth.client.id="a" oauth.client.secret="b" oauth.token.endpoint.uri="` + issuer.URL + `";`, nil, "OAUTHBEARERn,, auth=Bearer a/b/ "},

		{plainLogin + "username=a password=b;", &SASL{PasswordFile: filepath.Join(dir, "mounted")}, "PLAIN a mounted"},
		{overSASL + "sasl.mechanism=PLAIN", &SASL{Username: "c", Password: "d"}, "PLAIN c d"},
		{overTLS, &SASL{Mechanism: "plain", Username: "c", Password: "d"}, "PLAIN c d"},
	} {
		source := openProperties(t, dir, c.text, Cluster{SASL: c.own})
		if got := firstWords(t, source); !strings.HasPrefix(got, c.want) || source.TLS == nil {
			t.Errorf("%s\ngives %q, want %q over TLS", c.text, got, c.want)
		}
	}
}

func TestMSKsPropertiesChooseTheProfileAndTheRole(t *testing.T) {
	dir := t.TempDir()
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s-%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey>"+
			"<SessionToken>t</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>",
			filepath.Base(r.FormValue("RoleArn")), r.FormValue("RoleSessionName"))
	}))
	defer sts.Close()
	t.Setenv("AWS_ENDPOINT_URL_STS", sts.URL)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ACCESS_KEY_ID", "fromenv")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "s")
	t.Setenv("AWS_CONFIG_FILE", write(t, dir, "config", ""))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", write(t, dir, "credentials", "[team]\naws_access_key_id=fromprofile\naws_secret_access_key=s\n"))

	const iam = overSASL + "sasl.mechanism = AWS_MSK_IAM\nsasl.client.callback.handler.class = software.amazon.msk.auth.iam.IAMClientCallbackHandler\n" +
		"sasl.jaas.config = software.amazon.msk.auth.iam.IAMLoginModule required"
	for text, want := range map[string]string{
		iam + ";":                       "fromenv",
		iam + ` awsProfileName="team";`: "fromprofile",
		iam + ` awsRoleArn="arn:aws:iam::1:role/reader" awsRoleSessionName="me" awsDebugCreds=true;`:                        "reader-me",
		oauthLogin + ";\nsasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler": "fromenv",
	} {
		words := firstWords(t, openProperties(t, dir, text, Cluster{}))
		_, token, _ := strings.Cut(words, "Bearer ")
		signed, _ := base64.RawURLEncoding.DecodeString(strings.TrimSpace(token))
		if !strings.Contains(string(signed), "X-Amz-Credential="+want+"%2F") {
			t.Errorf("%s\nis not signed by %s: %s", text, want, words)
		}
	}
}

func TestTheClustersOwnSettingsWinOverItsProperties(t *testing.T) {
	const text = overTLS + "client.id=filed\nssl.endpoint.identification.algorithm=\n"
	filed := openProperties(t, t.TempDir(), text, Cluster{SASL: &SASL{Region: "unused"}})
	own := openProperties(t, t.TempDir(), text+"ssl.truststore.location=missing",
		Cluster{Brokers: []string{"b:2"}, ClientID: "own", TLS: &TLS{CAFile: kafkatest.NewAuthority(t).File, ServerName: "b"}})
	for want, source := range map[string]offsets.Config{"[a:1] filed false true <nil>\n": filed, "[b:2] own true false <nil>\n": own} {
		settings, _ := source.TLS()
		if got := fmt.Sprintln(source.Brokers, source.ClientID, settings.RootCAs != nil, settings.InsecureSkipVerify, source.SASL); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestVersionsAndCiphersOfTLS(t *testing.T) {
	const old, modern = "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", "TLS_AES_256_GCM_SHA384"
	for text, want := range map[string]string{
		"": "TLS 1.2 to TLS 1.3, 0",
		"ssl.enabled.protocols=TLSv1.2,TLSv1.1, TLSv1":                   "TLS 1.2 to TLS 1.2, 0",
		"ssl.enabled.protocols=TLSv1.3\nssl.protocol=TLS":                "TLS 1.3 to TLS 1.3, 0",
		"ssl.protocol=TLSv1.2":                                           "TLS 1.2 to TLS 1.2, 0",
		"ssl.cipher.suites=TLS_DHE_RSA_WITH_AES_128_GCM_SHA256," + old:   "TLS 1.2 to TLS 1.2, 1",
		"ssl.cipher.suites=" + modern:                                    "TLS 1.3 to TLS 1.3, 1",
		"ssl.cipher.suites=" + modern + "," + old + "\nssl.protocol=TLS": "TLS 1.2 to TLS 1.3, 2",
	} {
		settings, _ := openProperties(t, t.TempDir(), overTLS+text, Cluster{}).TLS()
		got := fmt.Sprintf("%s to %s, %d", tls.VersionName(settings.MinVersion), tls.VersionName(settings.MaxVersion), len(settings.CipherSuites))
		if got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
		if settings.CipherSuites != nil && settings.VerifyConnection(tls.ConnectionState{CipherSuite: tls.TLS_AES_128_GCM_SHA256}) == nil {
			t.Errorf("%s lets the broker choose another suite", text)
		}
	}
}

func TestPropertiesAndTheirStoresAreReadForEachConnection(t *testing.T) {
	dir := t.TempDir()
	authority := kafkatest.NewAuthority(t)
	text := func(name string) string {
		if err := os.Rename(authority.Issue(name), filepath.Join(dir, "store.pem")); err != nil {
			t.Fatal(err)
		}
		return plainLogin + "username=a password=" + name + ";\nssl.keystore.location=store.pem"
	}
	source := openProperties(t, dir, text("first"), Cluster{})

	write(t, dir, "client.properties", text("second"))
	settings, _ := source.TLS()
	pair, _ := settings.GetClientCertificate(nil)
	if got := firstWords(t, source) + " " + pair.Leaf.Subject.CommonName; got != "PLAIN a second second" {
		t.Errorf("after a rotation: %s", got)
	}

	write(t, dir, "client.properties", strings.Replace(text("third"), "SASL_SSL", "SASL_PLAINTEXT", 1))
	if _, err := source.TLS(); err == nil || !strings.Contains(firstWords(t, source), "restart lagwatch") {
		t.Errorf("a change to plain text gives %v and %q", err, firstWords(t, source))
	}
}

func TestAMistakeInAPropertiesFileHasItsLineAndItsCure(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("KAFKA_USER", "5ECRET")
	write(t, dir, "huge", strings.Repeat("#", input.MaxFile+1))
	write(t, dir, "junk", "5ECRET")
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}

	for _, c := range [][2]string{
		{"", ": it has no bootstrap.servers; add that, or give --brokers"},
		{"bootstrap.servers=a", ":1: bootstrap.servers: entry 1 is not HOST:PORT"},
		{overTLS + "client.id=ä", ":3: a client id can have"},
		{"bootstrap.servers=a:1\nsecurity.protocol=TLS", ":2: security.protocol is not known"},
		{"bootstrap.servers=a:1\nsecurity.protocal=SSL", `:2: lagwatch does not know the security setting "security.protocal"; did you mean "security.protocol"?`},
		{"bootstrap.servers=a:1\nssl.truststore.location=a", ":2: ssl.truststore.location has no effect, and the connection would be in plain text"},
		{"bootstrap.servers=a:1\nspring.kafka.security.protocol=SSL", ":2: spring.kafka.security.protocol has no effect"},
		{overTLS + "sasl.login.class=a.B", `:3: lagwatch does not know the security setting "sasl.login.class"`},
		{overTLS + "ssl.ca.location=a", "so give it as ssl.truststore.location"},
		{overTLS + "ssl.key.password5ECRET", `:3: lagwatch does not know the security setting "ssl.key.password…"`},
		{overTLS + "ssl.engine.factory.class=a.B", ":3: lagwatch cannot do what this ssl.engine.factory.class asks for"},
		{overTLS + "ssl.keystore.type=PKCS11", ":3: lagwatch cannot do what this ssl.keystore.type asks for"},
		{overTLS + `ssl.endpoint.identification.algorithm=""`, ":3: ssl.endpoint.identification.algorithm is not known"},
		{overTLS + "ssl.enabled.protocols=TLSv1.1", ":3: ssl.enabled.protocols has a version"},
		{overTLS + "ssl.protocol=TLSv1.1", ":3: ssl.protocol leaves no version"},
		{overTLS + "ssl.cipher.suites=TLS_RSA_WITH_RC4_128_SHA", ":3: ssl.cipher.suites has none"},
		{overTLS + "ssl.truststore.location=5ECRET", ":3: ssl.truststore.location: cannot open"},
		{overTLS + "ssl.truststore.location=pipe", "pipe is a folder, a pipe or a device"},
		{overTLS + "ssl.truststore.location=huge", "huge is larger than 1 MiB"},
		{overTLS + "ssl.truststore.location=junk", ":3: ssl.truststore.location: it is not a JKS, PKCS#12 or PEM store"},
		{overTLS + "ssl.keystore.password=5ECRET", ":3: ssl.keystore.password has no store to open"},
		{overTLS + "ssl.keystore.key=5ECRET", ":3: ssl.keystore.key needs ssl.keystore.certificate.chain"},
		{overTLS + "ssl.truststore.certificates=-----BEGIN CERTIFICATE-----\n5ECRET", ":3: ssl.truststore.certificates is not PEM from BEGIN to END"},
		{overTLS + "ssl.truststore.certificates=a\nssl.truststore.location=b", ":4: ssl.truststore.location cannot go with"},
		{overSASL + "sasl.mechanism=LDAP", ":3: lagwatch cannot do what this sasl.mechanism asks for"},
		{overSASL + "sasl.mechanism=PLAIN", "give what is missing in sasl.jaas.config"},
		{overSASL + "sasl.jaas.config=a.PlainLoginModule required password=5ECRET;", ":3: sasl.jaas.config: its login module is not for the mechanism GSSAPI"},
		{overSASL + "sasl.jaas.config=a.LdapLoginModule required;", ":3: sasl.jaas.config: lagwatch does not have the login module LdapLoginModule"},
		{plainLogin + "\nusername=a password=5ECRET;", ":4: sasl.jaas.config: it does not end with a semicolon"},
		{plainLogin + "username=a passwd=5ECRET;", ":4: sasl.jaas.config: lagwatch does not know the option passwd"},
		{plainLogin + `username=a password="a"5ECRET="b";`, "the option with digits in its name"},
		{plainLogin + "username=a password=5ECRET tokenauth=true;", "delegation token"},
		{plainLogin + "username='{{ CLUSTER_API_KEY }}' password='5ECRET';", ":4: sasl.jaas.config still has a placeholder"},
		{plainLogin + "username=a password=5ECRET;\nsasl.client.callback.handler.class=a.B", ":5: lagwatch cannot do what this sasl.client.callback"},
		{plainLogin + "username='${env:KAFKA_USER}';", ":4: sasl.jaas.config: the config provider env is not declared"},
		{plainLogin + "username='${e:KAFKA_UNSET}';" + providers, `the variable "KAFKA_UNSET" is not set`},
		{plainLogin + "username='${e:KAFKA_USER}';" + providers + "config.providers.e.param.allowlist.pattern=KAFKA", "allowlist.pattern does not match"},
		{plainLogin + "username='${f:junk:a}';" + providers, `junk has no key "a"`},
		{plainLogin + "username='${f:pipe:a}';" + providers, "a pipe"},
		{plainLogin + "username='${d:.:junk}';" + providers + "config.providers.d.param.allowed.paths=" + dir + "/other", "outside the provider's allowed.paths"},
		{plainLogin + "username='${f:a:b}';" + providers + "config.providers.f.class=a.Vault", "config.providers.f.class is not one that lagwatch has"},
		{plainLogin + strings.Repeat("${e:KAFKA_USER}", 21) + providers, "more than 20 references"},
		{kerberized + "principal=a keyTab=junk;", "add useKeyTab=true"},
		{kerberized + "useTicketCache=true serviceName=a;\nsasl.kerberos.service.name=b", "its serviceName differs"},
		{kerberized + "useTicketCache=true ticketCache='KEYRING:persistent:0';", "of the kind KEYRING:"},
		{kerberized + "useTicketCache=true ticketCache='" + dir + "/missing';", "there is no ticket cache to read"},
		{kerberized + "principal=a useKeyTab=true keyTab=pipe;", "a pipe"},
		{oauthLogin + "clientId=a clientSecret=5ECRET;\nsasl.oauthbearer.token.endpoint.url=file:///a", ":5: lagwatch gets tokens only over HTTP"},
		{oauthLogin + "ssl.truststore.location=a;", "no ssl options for the token endpoint"},
	} {
		cluster := Cluster{PropertiesFile: write(t, dir, "client.properties", c[0])}
		if _, err := cluster.Open(); err == nil || !strings.Contains(err.Error(), c[1]) || strings.Contains(err.Error(), "5ECRET") {
			t.Errorf("%s\ngives %v, want %q", c[0], err, c[1])
		}
	}

	for name, want := range map[string]string{"pipe": "a pipe", "huge": "larger than 1 MiB", "missing": "cannot open the properties file"} {
		if _, err := (&Cluster{PropertiesFile: filepath.Join(dir, name)}).Open(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", name, err, want)
		}
	}

	cluster := Cluster{PropertiesFile: write(t, dir, "client.properties", strings.Replace(plainLogin, "=PLAIN", "=SCRAM-SHA-512", 1)+"username=a password=b;")}
	cluster.SASL = &SASL{Mechanism: "plain"}
	if _, err := cluster.Open(); err == nil {
		t.Error("a password for SCRAM would be sent by PLAIN")
	}
}

func TestACheckOnlyWarnsOfWhatAPullRequestLacks(t *testing.T) {
	dir := t.TempDir()
	for text, isWarning := range map[string]bool{
		overTLS + "ssl.keystore.location=missing":               true,
		plainLogin + "username='${e:KAFKA_UNSET}';" + providers: true,
		overTLS + "ssl.unknown=a":                               false,
	} {
		write(t, dir, "client.properties", text)
		f, err := Load(write(t, dir, "c.yaml", "clusters: [{properties_file: client.properties}]"))
		if err != nil {
			t.Fatal(err)
		}
		problems := yamldoc.Problems(f.CheckSecrets(nil))
		if len(problems) != 1 || problems[0].Warning != isWarning || !strings.Contains(problems[0].Message, "client.properties:") {
			t.Errorf("%s\ngives %v", text, problems)
		}
	}
}
