package client

import (
	"encoding/json"
	"net"
	"net/netip"
	"path/filepath"

	"lagwatch/internal/text/input"
)

// With no token given, lagwatch makes one, and keeps it in a file that only its user can read. A command learns from the
// server's refusal where that file is. So it needs neither the server's flags nor its environment.

// TokenFileName is the name of that file, in the data folder.
const TokenFileName = "api-token.json"

// An OwnToken is the content of that file.
type OwnToken struct {
	Token  string         `json:"token"`
	Listen netip.AddrPort `json:"listen"`
	URL    string         `json:"url"` // the external one
}

// ReadOwnToken reads that file.
func ReadOwnToken(path string) (own OwnToken, found bool) {
	if filepath.Base(path) != TokenFileName || input.CheckPlain(path) != nil {
		return own, false
	}
	data, err := input.Read(path)
	return own, err == nil && json.Unmarshal(data, &own) == nil && own.Token != ""
}

// isFor reports whether the token is that of the server at some URL, which was reached over some connection.
// Any server can name any file, and must not be sent another's token.
func (own OwnToken) isFor(server string, conn net.Conn) bool {
	local, _ := netip.ParseAddrPort(conn.LocalAddr().String()) // these are addresses of TCP
	remote, _ := netip.ParseAddrPort(conn.RemoteAddr().String())
	isThisMachine := remote.Addr().IsLoopback() || remote.Addr() == local.Addr()
	isListener := remote.Addr().Unmap() == own.Listen.Addr().Unmap() || (own.Listen.Addr().IsUnspecified() && isThisMachine)
	return server == own.URL || (isListener && remote.Port() == own.Listen.Port())
}

// Link opens the dashboard with the token.
func (own OwnToken) Link() string { return own.URL + "/#token=" + own.Token }
