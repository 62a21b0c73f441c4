package kerberos

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

const checkKDC = "check that it is running, the realm's kdc lines in krb5.conf, and that no firewall is in the way"

var (
	errWrongKey  = errors.New("the KDC does not accept the keytab")
	errMalformed = errors.New("the KDC's answer is not valid Kerberos; check the realm's kdc lines in krb5.conf")
)

func isRefusal(err error, codes ...int32) bool {
	refusal, isFromKDC := errors.AsType[messages.KRBError](err)
	return isFromKDC && slices.Contains(codes, refusal.ErrorCode)
}

// explain turns a refusal by a realm's KDC into what happened and what to try. It leaves other errors as they are.
func (c *client) explain(err error, realm string) error {
	refusal, isFromKDC := errors.AsType[messages.KRBError](err)
	if !isFromKDC {
		return err
	}
	switch refusal.ErrorCode {
	case errorcode.KDC_ERR_C_PRINCIPAL_UNKNOWN:
		return fmt.Errorf("the KDC does not know %s; create that principal, or correct the username and its realm", c.principal())
	case errorcode.KDC_ERR_WRONG_REALM:
		return fmt.Errorf("the KDC does not serve the realm %s; check the realm's spelling, and its kdc lines in %s", realm, c.conf.source)
	case errorcode.KDC_ERR_CLIENT_REVOKED, errorcode.KDC_ERR_NAME_EXP:
		return fmt.Errorf("%s is locked, disabled or expired; have the KDC's administrator enable it", c.principal())
	case errorcode.KDC_ERR_KEY_EXPIRED:
		return fmt.Errorf("the key of %s has expired; give it a new one, and export the keytab again", c.principal())
	case errorcode.KDC_ERR_ETYPE_NOSUPP:
		return fmt.Errorf("the KDC has no AES key to match for %s or for the broker; "+
			"enable AES for both principals, and export their keytabs again", c.principal())
	case errorcode.KRB_AP_ERR_SKEW, errorcode.KRB_AP_ERR_TKT_NYV, errorcode.KDC_ERR_NEVER_VALID:
		return skewError(refusal.STime)
	default:
		return fmt.Errorf("the KDC of %s refused with %s; see its log", realm, errorcode.Lookup(refusal.ErrorCode))
	}
}

func skewError(kdcTime time.Time) error {
	return fmt.Errorf("clock skew: this host's clock and the KDC's are %s apart, which is too far for Kerberos; set both by NTP",
		time.Since(kdcTime).Abs().Round(10*time.Second))
}

func (c *client) unknownService(service types.PrincipalName, realm string) error {
	if service.NameString[0] == grantingService {
		return fmt.Errorf("the broker is in the realm %s by [domain_realm] in %s, but that does not trust %s; correct that line",
			service.NameString[1], c.conf.source, realm)
	}
	return fmt.Errorf("the KDC does not know the service principal %s@%s; "+
		"brokers and advertised.listeners must give the host name that is in the broker's principal, not an address or alias, "+
		"and --sasl-service-name or sasl.service_name its first part", service.PrincipalNameString(), realm)
}
