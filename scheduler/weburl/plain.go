package weburl

import (
	"net/netip"
	"strconv"
	"strings"
)

// resolvePlain resolves a reference that the parser would copy unchanged, by joining it to a part
// of the base. It declines whenever in doubt; tests hold its answers to the library's.
// The reference is trimmed and has no fragment.
func resolvePlain(base URL, ref string) (URL, bool) {
	if isAbsolute(ref) {
		u := URL(ref)
		return u, strings.HasPrefix(u.Target(), "/") && plainAuthority(u) && plainTarget(u.Target())
	}
	var prefix string
	switch {
	case base == "":
		return "", false
	case ref == "":
		return base, true
	case strings.HasPrefix(ref, "//"):
		return resolvePlain("", base.Scheme()+":"+ref)
	case ref[0] == '/':
		prefix = base.Origin()
	case ref[0] == '?':
		prefix = base.withoutQuery()
	default:
		if scheme, _ := cutScheme(ref); scheme != "" {
			return "", false
		}
		prefix, ref = climb(base, ref)
	}
	if !plainTarget(ref) {
		return "", false
	}
	return URL(prefix + ref), true
}

// isAbsolute reports whether ref starts in the usual way of a reference that needs no base.
func isAbsolute[T string | []byte](ref T) bool {
	return len(ref) >= 8 && (string(ref[:7]) == "http://" || string(ref[:8]) == "https://")
}

// climb applies the "./" and "../" at the start of ref to the base's folder.
func climb(base URL, ref string) (folder, rest string) {
	folder, root := base.folder(), len(base.Origin())+1
	for {
		switch {
		case strings.HasPrefix(ref, "./"):
			ref = ref[2:]
		case strings.HasPrefix(ref, "../"):
			ref = ref[3:]
			if len(folder) > root {
				folder = folder[:strings.LastIndexByte(folder[:len(folder)-1], '/')+1]
			}
		default:
			return folder, ref
		}
	}
}

// plainBytes marks what the parser copies in both a path and a query.
var plainBytes = func() (plain [256]bool) {
	for c := byte('!'); c <= '~'; c++ {
		plain[c] = !strings.ContainsRune("\"#'<>\\^`{}", rune(c))
	}
	return plain
}()

// plainTarget reports whether a path and query have only plain bytes, and no segment that starts
// with a dot in either spelling.
func plainTarget(target string) bool {
	segmentStart := true
	for i := range len(target) {
		c := target[i]
		if !plainBytes[c] || segmentStart && (c == '.' || c == '%' && strings.HasPrefix(target[i+1:], "2")) {
			return false
		}
		segmentStart = c == '/'
	}
	return true
}

// plainAuthority reports whether the host and port of u are in normal form already.
func plainAuthority(u URL) bool {
	host, port := u.hostPort()
	if start, end := u.authority(); end-start > maxAuthority || u[end-1] == ':' {
		return false
	}
	if port != "" {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || port[0] == '0' || n == 80 || n == 443 {
			return false
		}
	}
	for i := range len(host) {
		if c := host[i]; (c < 'a' || c > 'z') && !isDigit(c) && c != '.' && c != '-' {
			return false
		}
	}
	last := host[strings.LastIndexByte(host, '.')+1:]
	if last != "" && last[0] >= 'a' {
		return !strings.Contains(host, "xn--")
	}
	_, err := netip.ParseAddr(host) // takes only four decimal numbers with no leading zeros
	return err == nil
}
