package export

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"crawler/scheduler/weburl"
)

const (
	htmlExtension     = ".html"
	markdownExtension = ".md"
	// truncatedExtension comes last, so that no program takes the file for a whole one of its type.
	truncatedExtension = ".truncated"

	// These leave room, within the limits of file systems, for the user's folder and for a tag.
	maxStem      = 120
	maxExtension = 12
	maxFolders   = 400 // bytes of all folders of a path
)

// place is where a URL's file goes, unless another's is there.
type place struct {
	folders         []string
	stem, extension string
}

// placeOf names a URL's file so that every common file system takes it. It ends in extension,
// unless that is "".
func placeOf(u weburl.URL, extension string) place {
	u, route := u.Document(), string(u[len(u.Document()):])
	_, authority, _ := strings.Cut(u.Origin(), "://")
	segments := strings.Split(strings.TrimPrefix(u.Path(), "/"), "/")
	last := len(segments) - 1
	p := place{folders: []string{safeName(strings.ReplaceAll(authority, ":", "_"))}}
	length := len(p.folders[0])
	for i, segment := range segments[:last] {
		name := safeName(segment)
		length += len(name) + 1
		if length > maxFolders {
			p.folders = append(p.folders, tag(strings.Join(segments[i:last], "/")))
			break
		}
		p.folders = append(p.folders, name)
	}
	stem := segments[last]
	own := path.Ext(stem)
	if !plainExtension.MatchString(own) || own == stem {
		own = ""
	}
	isPage := slices.Contains([]string{".html", ".htm", ".xhtml"}, strings.ToLower(own))
	isText := extension == htmlExtension || extension == markdownExtension
	if extension == "" || extension == htmlExtension && isPage {
		extension = own
	}
	if isPage || extension == own || !isText && slices.Contains(programExtensions, strings.ToLower(own)) {
		stem = strings.TrimSuffix(stem, own)
	}
	if stem == "" {
		stem = "index"
	}
	if query := u.Query(); query != "" {
		stem += "@" + query
	}
	p.stem, p.extension = safeName(stem+strings.ReplaceAll(route, "/", "_")), extension
	return p
}

var (
	plainExtension = regexp.MustCompile(fmt.Sprintf(`^\.[[:alnum:]]{1,%d}$`, maxExtension))
	windowsDevice  = regexp.MustCompile(`(?i)^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)`)
)

// safeName decodes a segment of a URL, except for what a file system or a shell would misread.
func safeName(segment string) string {
	text, err := url.PathUnescape(segment)
	if err != nil || !utf8.ValidString(text) {
		text = segment
	}
	var name []byte
	for i, r := range text {
		if len(name) > maxStem {
			return string(name) + tag(segment)
		}
		badStart := i == 0 && (strings.ContainsRune(".- ~", r) || windowsDevice.MatchString(text))
		badEnd := i == len(text)-1 && (r == '.' || r == ' ')
		if badStart || badEnd || !unicode.IsPrint(r) || strings.ContainsRune(`<>:"/\|?*`, r) {
			for _, c := range []byte(string(r)) {
				name = fmt.Appendf(name, "%%%02X", c)
			}
		} else {
			name = utf8.AppendRune(name, r)
		}
	}
	if len(name) == 0 {
		return "_"
	}
	return string(name)
}

// tag stands for text in a name.
func tag(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("~%x", sum[:4])
}

// foldPath is the same for paths that some file system takes for one.
func foldPath(path string) string {
	return strings.ToLower(strings.ToUpper(strings.ReplaceAll(strings.ToLower(norm.NFD.String(path)), "ß", "ss")))
}
