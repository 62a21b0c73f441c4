package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/segmentio/kafka-go/sasl"

	"lagwatch/internal/kafka/kerberos"
	"lagwatch/internal/text/yamldoc"
)

const (
	maxKeytab       = 1 << 20 // bytes
	maxKerberosName = 256     // bytes
)

var (
	kerberosPrincipal = regexp.MustCompile(`^[^@\s]+(@[^@\s]+)?$`)
	kerberosService   = regexp.MustCompile(`^[^@/\s]*$`)
)

func (s *SASL) checkKerberos() error {
	switch {
	case s.Password+s.PasswordFile != "":
		return errors.New("gssapi logs in with a keytab file; leave out the password")
	case !kerberosPrincipal.MatchString(s.Username) || len(s.Username) > maxKerberosName || s.KeytabFile == "":
		return fmt.Errorf("gssapi needs a keytab file, and a username like lagwatch@EXAMPLE.COM of at most %d bytes", maxKerberosName)
	case !kerberosService.MatchString(s.ServiceName) || len(s.ServiceName) > maxKerberosName:
		return fmt.Errorf("the service name is the part of the brokers' principals before the /, such as kafka, "+
			"of at most %d bytes", maxKerberosName)
	default:
		return nil
	}
}

func (s *SASL) openKerberos() (sasl.Mechanism, error) {
	config := kerberos.Config{
		Principal: s.Username,
		Service:   cmp.Or(s.ServiceName, "kafka"),
		Keytab:    s.readKeytab,
		ConfFile:  s.Krb5ConfFile,
	}
	mechanism := kerberos.New(config)
	if _, err := Secret("", s.Krb5ConfFile); err != nil { // so that, like any missing file, it is a warning in a check
		return mechanism, fmt.Errorf("krb5.conf: %w", err)
	}
	return mechanism, config.Check()
}

// readKeytab does not use readText, since a key may end in the bytes of a line end.
func (s *SASL) readKeytab() ([]byte, error) {
	data, err := yamldoc.ReadFile(s.KeytabFile)
	if err != nil {
		return nil, fmt.Errorf("the keytab: %w", unreadableFile{s.KeytabFile, withoutFalsePath(s.KeytabFile, err)})
	}
	if len(data) > maxKeytab {
		return nil, errors.New("the keytab is larger than 1 MiB; export one with lagwatch's principal alone")
	}
	return data, nil
}

// kerberosUser returns the name that Kafka's default sasl.kerberos.principal.to.local.rules gives the principal.
func (s *SASL) kerberosUser() string {
	name, _, _ := strings.Cut(s.Username, "@")
	name, _, _ = strings.Cut(name, "/")
	return name
}
