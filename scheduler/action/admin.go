package action

import (
	"strings"

	"crawler/scheduler/weburl"
)

var (
	// consoles are the names that products give their administration areas.
	consoles = setOf("wpadmin phpmyadmin admincp modcp adminpanel siteadmin djangoadmin")
	// backOffices are such names that may as well head a site's public pages. They count only at the top, and with a login.
	backOffices = setOf("acp administration controlpanel cpanel typo3 umbraco")
	admins      = setOf("adm admin administrator")
	// people are folders in which "admin" is somebody's name.
	people = setOf("author authors member members people profile profiles u user users")
)

// AdminArea names the administration area in which a URL lies, or is "". Everything
// in one may act, whatever it is called.
func (v Visitor) AdminArea(u weburl.URL) string {
	target := u.Target()
	if !v.SignedIn && !strings.Contains(target, "dm") && !strings.Contains(target, "DM") && !strings.Contains(target, "modcp") {
		return ""
	}
	var room [8]string
	p := readPath(room[:0], u.Host(), u.Path())
	if p.ending == file {
		return ""
	}
	for i, segment := range p.segments {
		if p.reference || p.isTitle(i) || i > 0 && people.has(p.segments[i-1]) {
			continue
		}
		text := p.ending == document && i == len(p.segments)-1
		// Deeper down, it is as likely a chapter on administration, and a stranger can do no harm there.
		if !text && (consoles.has(segment) || admins.has(segment) && (i == 0 || v.SignedIn) || i == 0 && v.SignedIn && backOffices.has(segment)) {
			return strings.Join(p.segments[:i+1], "/")
		}
	}
	for parameter := range strings.SplitSeq(u.Query(), "&") {
		if name, value, _ := strings.Cut(parameter, "="); commands[name] && admins[value] {
			return u.Path() + "?" + parameter
		}
	}
	return ""
}
