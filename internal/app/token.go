package app

import (
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"

	"lagwatch/internal/text/yamldoc"
)

// With no token given, lagwatch makes one, and keeps it in a file that only its user can read. A command learns from the
// server's refusal where that file is. So it needs neither the server's flags nor its environment.

const tokenFileName = "api-token.json"

// An ownToken is the content of that file.
type ownToken struct {
	Token  string         `json:"token"`
	Listen netip.AddrPort `json:"listen"`
	URL    string         `json:"url"` // the external one
}

func readOwnToken(path string) (own ownToken, found bool) {
	info, err := os.Stat(path)
	if err != nil || filepath.Base(path) != tokenFileName || !info.Mode().IsRegular() {
		return own, false
	}
	data, err := yamldoc.ReadFile(path)
	return own, err == nil && json.Unmarshal(data, &own) == nil && own.Token != ""
}

// isFor reports whether the token is that of the server at some URL, which was reached over some connection.
// Any server can name any file, and must not be sent another's token.
func (own ownToken) isFor(server string, conn net.Conn) bool {
	local, _ := netip.ParseAddrPort(conn.LocalAddr().String()) // these are addresses of TCP
	remote, _ := netip.ParseAddrPort(conn.RemoteAddr().String())
	isThisMachine := remote.Addr().IsLoopback() || remote.Addr() == local.Addr()
	isListener := remote.Addr().Unmap() == own.Listen.Addr().Unmap() || (own.Listen.Addr().IsUnspecified() && isThisMachine)
	return server == own.URL || (isListener && remote.Port() == own.Listen.Port())
}

func (own ownToken) link() string { return own.URL + "/#token=" + own.Token }

// makeToken does nothing for a server that was given one. It uses a folder's token again, so that browsers stay signed in.
// If that folder is empty or cannot be written, it uses a temporary one, which close removes.
func (s *httpServer) makeToken(dir string, log *slog.Logger) {
	if s.config.Token != "" {
		return
	}
	own, _ := readOwnToken(filepath.Join(dir, tokenFileName))
	if dir == "" || own.Token == "" {
		own.Token = rand.Text()
	}
	own.Listen = s.listener.Addr().(*net.TCPAddr).AddrPort()
	own.URL = s.config.ExternalURL
	s.config.Token = own.Token
	s.signInLink = own.link()

	data, _ := json.Marshal(own) // none of its types can fail to marshal
	write := func(dir string) error {
		s.config.TokenFile, _ = filepath.Abs(filepath.Join(dir, tokenFileName)) // without a working folder, the write fails
		return os.WriteFile(s.config.TokenFile, data, 0o600)
	}
	if dir != "" && write(dir) == nil {
		return
	}
	var err error
	s.temporaryDir, err = os.MkdirTemp("", "lagwatch-")
	if err == nil {
		err = write(s.temporaryDir)
	}
	if err != nil {
		log.Warn("cannot keep an API token, so no command can add a silence; give one with --api-token-file", "error", err)
	}
}
