package cookies

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

// A host's saved cookies are a format byte, the site's clock at their last change
// and the hash of the user's cookies, both in 8 bytes, and then a line for each
// cookie. No field can hold a line feed, and only the last a semicolon.
const (
	savedFormat   = 1
	savedHeadSize = 17
)

// save encodes the cookies that host has set.
func (s *site) save(host string) []byte {
	saved := binary.BigEndian.AppendUint64([]byte{savedFormat}, s.changed[host])
	saved = binary.BigEndian.AppendUint64(saved, s.given)
	for _, k := range s.cookies {
		if k.setBy == host {
			saved = k.appendLine(saved)
		}
	}
	return saved
}

// savedClock returns 0 for what save did not write.
func savedClock(saved []byte) uint64 {
	if len(saved) < savedHeadSize || saved[0] != savedFormat {
		return 0
	}
	return binary.BigEndian.Uint64(saved[1:])
}

// restore takes in the saved cookies of host, if they are later than those in memory.
func (s *site) restore(host string, saved []byte) {
	clock := savedClock(saved)
	if clock <= s.changed[host] {
		return
	}
	host = strings.Clone(host)
	s.changed[host], s.clock = clock, max(s.clock, clock)
	if binary.BigEndian.Uint64(saved[9:]) != s.given {
		return // the user has logged in anew, and these belong to the session before
	}
	s.cookies = slices.DeleteFunc(s.cookies, func(k cookie) bool { return k.setBy == host && !k.users })
	for line := range strings.Lines(string(saved[savedHeadSize:])) {
		if k, ok := parseSavedLine(line); ok {
			k.setBy = host
			s.put(k)
		}
	}
	s.makeRoom(host)
}

func (k *cookie) appendLine(out []byte) []byte {
	flags := ""
	if k.hostOnly {
		flags += "h"
	}
	if k.secure {
		flags += "s"
	}
	fields := []string{k.name, k.value, k.domain, flags, strconv.FormatInt(k.expires, 36), strconv.FormatUint(k.setAt, 36), k.path}
	return append(append(out, strings.Join(fields, ";")...), '\n')
}

func parseSavedLine(line string) (k cookie, ok bool) {
	line = strings.TrimSuffix(line, "\n")
	f := strings.SplitN(line, ";", 7)
	if len(f) != 7 || strings.ContainsFunc(line, control) {
		return k, false
	}
	expires, expiresErr := strconv.ParseInt(f[4], 36, 64)
	setAt, setAtErr := strconv.ParseUint(f[5], 36, 64)
	return cookie{name: f[0], value: f[1], domain: f[2], path: f[6], hostOnly: strings.Contains(f[3], "h"),
		secure: strings.Contains(f[3], "s"), expires: expires, setAt: setAt}, expiresErr == nil && setAtErr == nil
}

func hashCookies(cookies []cookie) uint64 {
	var text []byte
	for _, k := range cookies {
		text = k.appendLine(text)
	}
	return xxh3.Hash(text)
}
