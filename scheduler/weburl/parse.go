package weburl

import (
	"errors"
	"fmt"
	"strings"

	whatwgerrors "github.com/nlnwa/whatwg-url/errors"
	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/net/idna"
)

const (
	// MaxLength is the most bytes that a URL, or a reference to one, can have.
	MaxLength = 64 << 10
	// maxAuthority bounds credentials, host and port, on which the library takes quadratic time.
	maxAuthority = 1024
)

var (
	// ErrNotWeb marks an address with a scheme other than http and https, or with none.
	ErrNotWeb = errors.New("the address does not start with http:// or https://")
	// ErrTooLong marks an address beyond [MaxLength], or with over 1 KiB before its path.
	ErrTooLong = errors.New("the address is longer than 64 KiB, or its host longer than 1 KiB")
)

var (
	// The standard added "^" to the path's set after the library's release.
	pathSet = whatwg.WithPathPercentEncodeSet(whatwg.PathPercentEncodeSet.Set('^'))
	// The parsers hold only options. The lax one takes any host as it stands.
	parser    = whatwg.NewParser(pathSet)
	laxParser = whatwg.NewParser(pathSet, whatwg.WithLaxHostParsing())

	// hostProfile is the standard's "domain to ASCII", which the library applies with the stricter rules of STD 3.
	hostProfile = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.CheckHyphens(false), idna.StrictDomainName(false), idna.Transitional(false))
)

// Parse returns the normal form of an absolute address.
func Parse(s string) (URL, error) { return URL("").Resolve(s) }

// Resolve returns the URL that ref, a reference in UTF-8, means when it is found at u.
func (u URL) Resolve(ref string) (URL, error) {
	base := Base{url: u.Document()}
	return base.resolve(ref)
}

func (b *Base) resolve(ref string) (URL, error) {
	ref, _, _ = strings.Cut(trim(ref), "#")
	u, ok := resolvePlain(b.url, ref)
	if !ok {
		var err error
		u, err = b.parse(ref)
		if err != nil {
			return "", err
		}
	}
	if len(u) > MaxLength {
		return "", ErrTooLong
	}
	return u, nil
}

// parse has the library resolve ref, which is trimmed and has no fragment.
func (b *Base) parse(ref string) (URL, error) {
	ref = dropBreaks(ref)
	scheme, rest := cutScheme(ref)
	switch {
	case scheme == "" && b.url == "", scheme != "" && scheme != "http" && scheme != "https":
		return "", ErrNotWeb
	case len(ref) > MaxLength, authorityLength(rest, scheme != "" && (b.url == "" || scheme != b.url.Scheme())) > maxAuthority:
		return "", ErrTooLong
	}
	var err error
	if b.parsed == nil && b.url != "" {
		b.parsed, err = laxParser.Parse(string(b.url))
		if err != nil {
			return "", invalid(err)
		}
	}
	// The "#" keeps the library from trimming blanks that stood before a fragment.
	ref = escapeStrayBytes(encodeQuery(ref, b.charset)) + "#"
	u, err := parser.BasicParser(ref, b.parsed, nil, whatwg.NoState)
	if err != nil && whatwgerrors.Type(err) == whatwgerrors.DomainToASCII {
		if lenient, ok := b.parseUnderscored(ref); ok {
			return lenient, nil
		}
	}
	if err != nil {
		return "", invalid(err)
	}
	u.SetUsername("")
	u.SetPassword("")
	return URL(u.Href(true)), nil
}

// parseUnderscored takes a host with both an underscore and an international label, as the standard does.
func (b *Base) parseUnderscored(ref string) (URL, bool) {
	u, err := laxParser.BasicParser(ref, b.parsed, nil, whatwg.NoState)
	if err != nil || !strings.Contains(u.Hostname(), "_") {
		return "", false
	}
	host, err := hostProfile.ToASCII(u.Hostname())
	// The library judges the rest, with letters in the place of underscores.
	labels := strings.Split(host, ".")
	for i, label := range labels {
		if strings.Contains(label, "_") {
			labels[i] = strings.ReplaceAll("u"+label, "_", "u")
		}
	}
	stand := strings.Join(labels, ".")
	if checked, standErr := parser.Parse("http://" + stand); err != nil || standErr != nil || checked.Hostname() != stand {
		return "", false
	}
	u.SetUsername("")
	u.SetPassword("")
	return URL(strings.Replace(u.Href(true), "//"+u.Hostname(), "//"+host, 1)), true
}

// invalid words the library's error without the address, which may hold a password or control codes.
func invalid(err error) error {
	return fmt.Errorf("the address is not a valid URL (%s)", whatwgerrors.Type(err))
}

// trim drops the blanks and control codes that the standard ignores around a reference.
func trim[T string | []byte](ref T) T {
	for len(ref) > 0 && ref[0] <= ' ' {
		ref = ref[1:]
	}
	for len(ref) > 0 && ref[len(ref)-1] <= ' ' {
		ref = ref[:len(ref)-1]
	}
	return ref
}

// dropBreaks drops the tabs and line breaks that the standard ignores within a reference.
var dropBreaks = strings.NewReplacer("\t", "", "\n", "", "\r", "").Replace

// cutScheme returns ref's scheme in lower case, if it has one, and what follows the colon.
func cutScheme(ref string) (scheme, rest string) {
	for i := range len(ref) {
		switch c := ref[i]; {
		case 'a' <= c|0x20 && c|0x20 <= 'z':
		case i > 0 && (isDigit(c) || c == '+' || c == '-' || c == '.'):
		case i > 0 && c == ':':
			return strings.ToLower(ref[:i]), ref[i+1:]
		default:
			return "", ref
		}
	}
	return "", ref
}

// authorityLength measures the authority in what follows a scheme. There is one after two slashes,
// and after any number of them if the scheme is not that of the base.
func authorityLength(rest string, otherScheme bool) int {
	authority := strings.TrimLeft(rest, `/\`)
	if len(rest)-len(authority) < 2 && !otherScheme {
		return 0
	}
	if end := strings.IndexAny(authority, `/\?`); end >= 0 {
		return end
	}
	return len(authority)
}
