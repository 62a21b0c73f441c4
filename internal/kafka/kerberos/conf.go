package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"lagwatch/internal/text/input"
)

const (
	defaultConfFile = "/etc/krb5.conf"
	maxConfFiles    = 100 // with those that are included; this also ends a loop of includes
	maxConfNesting  = 10
)

var (
	// includedName matches the files that MIT Kerberos reads from an includedir. It leaves out editors' backups.
	includedName    = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)
	includeLine     = regexp.MustCompile(`^(include|includedir)\s+([^=\s].*)$`)
	trailingComment = regexp.MustCompile(`\s[#;].*`)
)

// A conf is the contents of krb5.conf. gokrb5's parser is not used, since it follows no includes, keeps only the
// last [realms], and fails on values that MIT Kerberos takes.
type conf struct {
	source string              // the files' names, for errors
	values map[string][]string // by confKey, in the order read
	files  int
}

func confKey(path ...string) string { return strings.Join(path, "\n") }

// loadConf reads the given file, or else those of KRB5_CONFIG, or else the system's. As in MIT Kerberos, the last two
// may be missing, since DNS can name the KDCs.
func loadConf(given string) (*conf, error) {
	c := &conf{source: cmp.Or(given, os.Getenv("KRB5_CONFIG"), defaultConfFile), values: map[string][]string{}}
	if given != "" {
		return c, c.readFile(given)
	}

	for _, path := range filepath.SplitList(c.source) {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := c.readFile(path); err != nil {
			return nil, err
		}
	}
	if c.files == 0 {
		c.source += " (which does not exist)"
	}
	return c, nil
}

// readFile skips the lines that it does not understand. None of them can be one of the few that lagwatch needs.
func (c *conf) readFile(path string) error {
	c.files++
	if c.files > maxConfFiles {
		return fmt.Errorf("%s includes more than %d files; check that none includes itself", c.source, maxConfFiles)
	}
	data, err := input.Read(path)
	if input.IsRefusal(err) {
		return fmt.Errorf("krb5.conf: %w", err)
	}
	if err != nil {
		return fmt.Errorf("cannot read krb5.conf: %s; give one with --sasl-krb5-conf-file, or sasl.krb5_conf_file", err.Error())
	}

	var within []string // the section, and the blocks that are open in it
	lastName := ""      // names a block whose brace is on a line of its own
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		line = strings.TrimSpace(trailingComment.ReplaceAllString(" "+line, ""))
		name, value, isRelation := strings.Cut(line, "=")
		name = strings.TrimSpace(name)
		value = strings.TrimSpace(value)

		switch include := includeLine.FindStringSubmatch(line); {
		case include != nil:
			err = c.include(include[2], include[1] == "includedir", filepath.Dir(path))
		case strings.HasPrefix(line, "["):
			section, _, _ := strings.Cut(line[1:], "]")
			within = []string{section}
		case strings.HasPrefix(line, "}") && len(within) > 1:
			within = within[:len(within)-1]
		case len(within) > maxConfNesting:
			err = fmt.Errorf("%s nests more than %d blocks; close each { with a }", path, maxConfNesting)
		case line == "{":
			within = append(within, lastName)
		case value == "{":
			within = append(within, name)
		case isRelation && value == "":
			lastName = name
		case isRelation:
			key := confKey(append(within, name)...)
			c.values[key] = append(c.values[key], strings.Trim(value, `"*`))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// include skips what does not exist, since a host's krb5.conf is often mounted in a container without its includes.
func (c *conf) include(path string, isFolder bool, relativeTo string) error {
	if !filepath.IsAbs(path) {
		path = filepath.Join(relativeTo, path)
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if !isFolder {
		return c.readFile(path)
	}

	entries, err := os.ReadDir(path)
	if err != nil {
		return fmt.Errorf("cannot read an includedir of %s: %s; let lagwatch read it", c.source, err.Error())
	}
	for _, entry := range entries {
		if entry.IsDir() || !includedName.MatchString(entry.Name()) {
			continue
		}
		if err := c.include(entry.Name(), false, path); err != nil {
			return err
		}
	}
	return nil
}

// setting returns a value of [libdefaults], or "". The first one wins, as in MIT Kerberos.
func (c *conf) setting(name string) string { return cmp.Or(c.values[confKey("libdefaults", name)]...) }

func (c *conf) kdcs(realm string) []string { return c.values[confKey("realms", realm, "kdc")] }

func (c *conf) mayAskDNS() bool {
	value := cmp.Or(c.setting("dns_lookup_kdc"), c.setting("dns_fallback"))
	return !slices.Contains([]string{"false", "no", "n", "off", "0", "nil"}, strings.ToLower(value))
}

func (c *conf) clockSkew() time.Duration {
	value := c.setting("clockskew")
	if _, err := strconv.Atoi(value); err == nil {
		value += "s"
	}
	if skew, err := time.ParseDuration(value); err == nil && skew > 0 {
		return skew
	}
	return 5 * time.Minute
}

// realmOf returns the realm that [domain_realm] gives a host or its nearest domain, or "".
func (c *conf) realmOf(host string) string {
	for name := host; name != ""; {
		if realms := c.values[confKey("domain_realm", name)]; len(realms) > 0 {
			return realms[0]
		}
		// The order is a.b.c, .b.c, b.c, .c, c.
		switch dot := strings.Index(name, "."); {
		case dot < 0:
			return ""
		case dot == 0:
			name = name[1:]
		default:
			name = name[dot:]
		}
	}
	return ""
}
