package email

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/smtp"
	"net/textproto"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"lagwatch/notifiers"
	"lagwatch/notifiers/netguard"
)

const (
	// smtpTimeout bounds an attempt up to the end of the mail. It is longer than for HTTP, since servers pause on purpose to deter spam.
	smtpTimeout = 30 * time.Second
	// lastReplyTimeout is that of RFC 5321. The server has the mail by then, so giving up sooner would only send it twice.
	lastReplyTimeout = 10 * time.Minute
	// quitTimeout is short, since the mail has been taken by then.
	quitTimeout   = time.Second
	maxCredential = 1024    // bytes
	maxResponse   = 1 << 20 // bytes
	maxHostName   = 253     // bytes
)

// The values of [Config.Encryption].
const (
	startTLS    = "starttls"
	implicitTLS = "implicit"
	noTLS       = "none"
)

var (
	hostName      = regexp.MustCompile(`^[\w.:-]+$`)
	loopbackNames = []string{"localhost", "127.0.0.1", "::1"}
)

// An smtpServer is where mail is handed over. Each mail has a connection of its own, since mails are rare.
type smtpServer struct {
	addr, host string
	encryption string
	tls        *tls.Config
	username   string
	password   notifiers.Secret
	token      func(context.Context) (string, error)
	guard      *netguard.Guard
	timeout    time.Duration
}

func newSMTPServer(settings Config) (*smtpServer, error) {
	host, port, _ := net.SplitHostPort(settings.SMTP)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || len(host) > maxHostName || !hostName.MatchString(host) {
		return nil, errors.New("smtp is not HOST:PORT; write it like mail.example.com:587")
	}
	s := &smtpServer{
		addr:       settings.SMTP,
		host:       host,
		encryption: cmp.Or(settings.Encryption, startTLS),
		tls:        cmp.Or(settings.TLS, &tls.Config{}).Clone(),
		username:   settings.Username,
		password:   notifiers.Hide(settings.Password),
		timeout:    smtpTimeout,
		token:      settings.Token,
		guard:      settings.Guard,
	}
	s.tls.ServerName = cmp.Or(s.tls.ServerName, host)
	if settings.Encryption == "" && port == "465" {
		s.encryption = implicitTLS
	}

	switch {
	case !slices.Contains([]string{startTLS, implicitTLS, noTLS}, s.encryption):
		return nil, errors.New("tls must be starttls, implicit or none")
	case len(settings.Username) > maxCredential || len(settings.Password) > maxCredential:
		return nil, fmt.Errorf("a username or a password can have up to %d bytes", maxCredential)
	case s.encryption == noTLS && s.username != "" && !slices.Contains(loopbackNames, host):
		return nil, errors.New("with tls: none, the password would cross the network as plain text; use starttls or implicit")
	default:
		return s, s.guard.CheckHost(host)
	}
}

// An smtpResult says for whom a server took a mail.
type smtpResult struct {
	accepted       []string
	refusals       []refusedRecipient
	mayHaveArrived bool // it can be set even with an error, if the server's last reply was lost
}

type refusedRecipient struct {
	address string
	reply   *textproto.Error
}

// send makes one attempt. A refusal of recipients, even of all, is in the result, and is no error.
func (s *smtpServer) send(ctx context.Context, gate notifiers.Gate, from string, to []string, mail []byte) (smtpResult, error) {
	if err := gate.StillWanted(); err != nil {
		return smtpResult{}, err
	}
	deadline := time.Now().Add(s.timeout)
	dialCtx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()

	conn, err := s.guard.DialContext(dialCtx, "tcp", s.addr)
	if err != nil {
		return smtpResult{}, s.explain(err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })() // net/smtp takes no context
	_ = conn.SetDeadline(deadline)                              // a connection on which this fails is closed

	client, err := s.greet(ctx, limitedConn{conn, io.LimitReader(conn, maxResponse)})
	if err != nil {
		return smtpResult{}, s.explain(err)
	}
	result, err := transfer(gate, conn, client, from, to, mail)
	if err != nil {
		return result, s.explain(err)
	}
	_ = conn.SetDeadline(time.Now().Add(quitTimeout))
	_ = client.Quit() // the outcome is settled
	return result, nil
}

// A limitedConn bounds all that a server can say, since net/smtp reads a reply of any length.
type limitedConn struct {
	net.Conn
	limited io.Reader
}

func (c limitedConn) Read(p []byte) (int, error) { return c.limited.Read(p) }

// greet returns a client that is encrypted and logged in, as far as the settings ask for that.
func (s *smtpServer) greet(ctx context.Context, conn net.Conn) (*smtp.Client, error) {
	if s.encryption == implicitTLS {
		secured := tls.Client(conn, s.tls)
		if err := secured.HandshakeContext(ctx); err != nil {
			return nil, err
		}
		conn = secured
	}
	client, err := smtp.NewClient(conn, s.host)
	if err == nil {
		err = client.Hello(ownName(conn))
	}
	if err != nil {
		return nil, refusalOf("the connection", "check that it takes mail from this host", err)
	}

	if s.encryption == startTLS {
		if isOffered, _ := client.Extension("STARTTLS"); !isOffered {
			return nil, forOperator("the mail server does not offer STARTTLS", "use a port that does, or set tls: none")
		}
		if err := client.StartTLS(s.tls); err != nil {
			return nil, refusalOf("STARTTLS", "check its TLS settings", err)
		}
	}
	if s.username == "" {
		return client, nil
	}
	return client, s.logIn(ctx, client)
}

// ownName gives a full domain name or else the connection's own address, since RFC 5321 allows EHLO nothing else.
func ownName(conn net.Conn) string {
	if name, err := os.Hostname(); err == nil && hostName.MatchString(name) && strings.Contains(name, ".") {
		return name
	}
	local, _ := netip.ParseAddrPort(conn.LocalAddr().String()) // it is an address of TCP
	addr := local.Addr().Unmap().WithZone("")
	if addr.Is6() {
		return "[IPv6:" + addr.String() + "]"
	}
	return "[" + addr.String() + "]"
}

func (s *smtpServer) logIn(ctx context.Context, client *smtp.Client) error {
	if s.token != nil {
		token, err := s.token(ctx)
		if err != nil {
			return err
		}
		return refusalOf("the token", "check the scopes, and that the app may send as the username", client.Auth(oauth{s.username, token}))
	}

	_, offer := client.Extension("AUTH")
	offered := strings.Fields(strings.ToUpper(offer))
	var auth smtp.Auth
	switch {
	case slices.Contains(offered, "PLAIN"):
		auth = smtp.PlainAuth("", s.username, s.password(), s.host)
	case slices.Contains(offered, "LOGIN"):
		auth = &loginAuth{answers: []string{s.username, s.password()}}
	default:
		return forOperator("the mail server offers neither AUTH PLAIN nor AUTH LOGIN", "check the port, or leave out the username")
	}
	return refusalOf("the login", "check the username and password", client.Auth(auth))
}

// oauth is AUTH XOAUTH2, as Microsoft and Google define it.
type oauth struct{ username, token string }

func (a oauth) Start(*smtp.ServerInfo) (string, []byte, error) {
	return "XOAUTH2", []byte("user=" + a.username + "\x01auth=Bearer " + a.token + "\x01\x01"), nil
}

// Next answers a challenge, which only describes an error, with an empty line. The server then refuses the login.
func (oauth) Next(_ []byte, more bool) ([]byte, error) {
	if more {
		return []byte{}, nil
	}
	return nil, nil
}

// loginAuth is AUTH LOGIN, the only way to give Exchange a password. net/smtp lacks it.
type loginAuth struct{ answers []string }

func (*loginAuth) Start(*smtp.ServerInfo) (string, []byte, error) { return "LOGIN", nil, nil }

func (a *loginAuth) Next(_ []byte, more bool) ([]byte, error) {
	if !more {
		return nil, nil
	}
	if len(a.answers) == 0 {
		return nil, errNotSMTP
	}
	answer := a.answers[0]
	a.answers = a.answers[1:]
	return []byte(answer), nil
}

func transfer(gate notifiers.Gate, conn net.Conn, client *smtp.Client, from string, to []string, mail []byte) (result smtpResult, err error) {
	if err := client.Mail(from); err != nil {
		return result, refusalOf("the sender", checkSender, err)
	}
	for _, address := range to {
		err := client.Rcpt(address)
		reply, isReply := errors.AsType[*textproto.Error](err)
		switch {
		case err == nil:
			result.accepted = append(result.accepted, address)
		case isReply:
			result.refusals = append(result.refusals, refusedRecipient{address, reply})
		default:
			return result, err
		}
	}
	if len(result.accepted) == 0 {
		return result, nil
	}

	data, err := client.Data()
	if err != nil {
		return result, refusalOf("to take a mail", checkSender, err)
	}
	if _, err := data.Write(mail); err != nil {
		return result, err
	}
	// A server drops a mail whose connection ends before the final dot, which Close sends.
	if err := gate.StillWanted(); err != nil {
		return result, err
	}
	_ = conn.SetDeadline(time.Now().Add(lastReplyTimeout))
	err = data.Close()
	_, isRefused := errors.AsType[*textproto.Error](err)
	result.mayHaveArrived = !isRefused
	return result, refusalOfContent(err)
}
