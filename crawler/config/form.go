package config

import (
	"errors"
	"fmt"
	"mime"
	"net"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// form is a kind of text.
type form struct {
	placeholder string
	clean       func(string) (string, error) // checks a value and makes it canonical; never echoes a secret
	mask        func(string) string          // hides what must not be shown
	choices     []string                     // the words that it may be, if they are few
	switches    bool                         // the flag alone means "on"
	commas      bool                         // a list may be written with commas
	verbatim    bool                         // spaces at the ends count
	path        bool                         // names a file or folder
	contents    bool                         // given as a path, kept as the file's text
}

var forms = map[string]form{
	"regexp":       {placeholder: "REGEX", clean: cleanRegexp, verbatim: true},
	"media type":   {placeholder: "TYPE,...", clean: cleanMediaType, commas: true},
	"assets":       {clean: cleanAssets, choices: []string{"on", "off", "same-site"}, switches: true},
	"render":       {clean: cleanRender, choices: []string{"on", "off", "all"}, switches: true},
	"parameter":    {placeholder: "NAME,...", clean: cleanParameter, commas: true},
	"user agent":   {placeholder: "TEXT", clean: cleanUserAgent},
	"header":       {placeholder: "'NAME: VALUE'", clean: cleanHeader, mask: maskHeader},
	"basic auth":   {placeholder: "USER:PASSWORD", clean: cleanBasicAuth, mask: maskAll, verbatim: true},
	"cookies":      {placeholder: "FILE", clean: cleanCookies, mask: maskFile, contents: true, verbatim: true},
	"certificates": {placeholder: "FILE", clean: cleanCertificates, mask: maskFile, contents: true, verbatim: true},
	"proxy":        {placeholder: "URL", clean: cleanProxy, mask: maskProxy},
	"dns server":   {placeholder: "HOST[:PORT]", clean: ParseServer},
	"program":      {placeholder: "PATH", verbatim: true},
	"name":         {placeholder: "NAME"},
	"folder":       {placeholder: "DIR", path: true, verbatim: true},
	"file":         {placeholder: "FILE", path: true, verbatim: true},
	"list":         {placeholder: "FILE", clean: cleanListFile, path: true, verbatim: true},
	"listen":       {placeholder: "[HOST]:PORT", clean: cleanListen},
	"dashboard":    {placeholder: "[HOST]:PORT", clean: cleanDashboard},
	"member":       {placeholder: "HOST[:PORT]", clean: ParseServer, commas: true},
}

func choiceOf(words []string) form {
	return form{placeholder: "WORD", choices: words, clean: func(text string) (string, error) {
		if word := strings.ToLower(text); slices.Contains(words, word) {
			return word, nil
		}
		return "", fmt.Errorf("%q is not a choice; write %s", text, english.WordSeries(words, "or"))
	}}
}

func cleanRegexp(text string) (string, error) {
	_, err := regexp.Compile(text)
	if wrong, ok := errors.AsType[*syntax.Error](err); ok {
		return "", fmt.Errorf(`%#q is not a regular expression (%s); use RE2 syntax, as in \.pdf$`, text, wrong.Code)
	}
	return text, err
}

func cleanMediaType(text string) (string, error) {
	mediaType, parameters, err := mime.ParseMediaType(text)
	if err != nil || len(parameters) > 0 || !strings.Contains(mediaType, "/") || strings.Contains(strings.TrimSuffix(mediaType, "/*"), "*") {
		return "", fmt.Errorf("%q is not a media type; write one such as application/pdf or image/*, or all", text)
	}
	return mediaType, nil
}

func cleanParameter(text string) (string, error) {
	if strings.ContainsAny(strings.TrimSuffix(text, "*"), "*=&?# ") {
		return "", fmt.Errorf("%q is not a parameter's name; write names such as sid,utm_*", text)
	}
	return strings.ToLower(text), nil
}

func cleanListFile(text string) (string, error) {
	if strings.Contains(text, "://") {
		return "", errors.New("this takes the name of a file, not a URL; put the URL in a file, or give a seed as an argument")
	}
	return text, nil
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

func cleanListen(text string) (string, error) {
	if isPort(text) {
		return ":" + text, nil
	}
	if _, port, err := net.SplitHostPort(text); err != nil || !isPort(port) {
		return "", fmt.Errorf("%q is not an address to listen on; write HOST:PORT, or :PORT for all interfaces", text)
	}
	return text, nil
}

func cleanDashboard(text string) (string, error) {
	if slices.Contains([]string{"off", "false", "no", "none"}, strings.ToLower(text)) {
		return "off", nil
	}
	if isPort(text) { // only an explicit address opens the dashboard to other machines
		return "127.0.0.1:" + text, nil
	}
	return cleanListen(text)
}

// ParseServer checks an address that is written as HOST or HOST:PORT.
func ParseServer(text string) (string, error) {
	_, port, err := net.SplitHostPort(text)
	if strings.ContainsAny(text, "/ ") || isPort(text) || err == nil && !isPort(port) {
		return "", fmt.Errorf("%q is not a server's address; write HOST or HOST:PORT", text)
	}
	return text, nil
}
