package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"lagwatch/internal/text/input"
)

// An unreadableFile is a secret or certificate that cannot be read, as is normal in a pull request's CI checks.
type unreadableFile struct {
	path   string
	reason error
	cure   string // by default, to give a file that can be read
}

func (u unreadableFile) Error() string {
	return u.reason.Error() + "; " + cmp.Or(u.cure, "give a file that lagwatch may read")
}

func readSecret(path string) ([]byte, error) {
	data, err := input.Read(path)
	if err != nil && !input.IsRefusal(err) {
		return nil, unreadableFile{path: path, reason: withoutFalsePath(path, err)}
	}
	return data, err
}

func readText(path string) (string, error) {
	data, err := readSecret(path)
	if err != nil {
		return "", err
	}
	if decoded, _, err := transform.Bytes(textunicode.BOMOverride(transform.Nop), data); err == nil {
		data = decoded
	}
	return strings.TrimRight(string(data), "\r\n"), nil
}

// readRegular is for a file that must be read anew each time, which a pipe cannot be.
func readRegular(path string) ([]byte, error) {
	if err := input.CheckPlain(path); err != nil {
		return nil, err
	}
	return readSecret(path)
}

// withoutFalsePath leaves a path out of an error unless there is such a file. It may be the secret itself,
// given under the key for its file.
func withoutFalsePath(path string, err error) error {
	if _, statErr := os.Lstat(path); statErr == nil {
		return err
	}
	where := ""
	if info, err := os.Stat(filepath.Dir(path)); err == nil && info.IsDir() {
		where = " in " + filepath.Dir(path)
	}
	return fmt.Errorf("cannot open the file of a secret or certificate%s: %w (its name is not shown, in case that is the secret)",
		where, errors.Unwrap(err))
}

// Secret returns the contents of file, without the final line end. If file is empty, it returns value.
func Secret(value, file string) (string, error) {
	if file == "" {
		return value, nil
	}
	text, err := readText(file)
	if err == nil && strings.TrimSpace(text) == "" {
		err = fmt.Errorf("%s is empty; put the secret in it", file)
	}
	return text, err
}

// TLS configures a TLS client, optionally with a client certificate. Without CAFile, it trusts the system's CAs.
type TLS struct {
	CAFile     string `yaml:"ca_file" jsonschema_description:"PEM; by default the system's authorities"`
	CertFile   string `yaml:"cert_file" jsonschema_description:"PEM, for mutual TLS"`
	KeyFile    string `yaml:"key_file"`
	ServerName string `yaml:"server_name" jsonschema_description:"the name in the server's certificate, if that is not the one dialled"`
}

func (t *TLS) check() error {
	if t != nil && (t.CertFile == "") != (t.KeyFile == "") {
		return errors.New("a client certificate needs both its certificate file and its key file; " +
			"one PEM file can serve as both")
	}
	return nil
}

// Load reads the certificates from disk on each call. For a nil TLS it returns nil.
func (t *TLS) Load() (*tls.Config, error) {
	if err := t.check(); t == nil || err != nil {
		return nil, err
	}

	config := &tls.Config{ServerName: t.ServerName, MinVersion: tls.VersionTLS12}
	if t.CAFile != "" {
		pem, err := readText(t.CAFile)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(pem)) {
			return nil, fmt.Errorf("%s holds no PEM certificate; "+
				"export one from a JKS or PKCS#12 store with keytool -exportcert -rfc, "+
				"or for a cluster name the store in a properties file", t.CAFile)
		}
	}

	if t.CertFile != "" {
		cert, certErr := readText(t.CertFile)
		key, keyErr := readText(t.KeyFile)
		if err := errors.Join(certErr, keyErr); err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
		if err != nil {
			return nil, fmt.Errorf("%s and %s: %w; give a PEM certificate, and its key unencrypted, "+
				"or for a cluster name them in a properties file",
				t.CertFile, t.KeyFile, err)
		}
		// Offer the certificate even to a server that does not list its CA, so that the server says why it refuses.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return config, nil
}
