package scheduler

import (
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Causes that have to do with the user's login.
const (
	CauseLogin   = "login"   // a URL asks for one
	CauseSession = "session" // the site has ended the user's session, and is left alone
)

const (
	// maxWalls is how many URLs in a row may ask for a login at a site that has yet to show a page.
	maxWalls = 3
	// maxDoubted bounds the answers that are taken back when a session turns out to have ended.
	maxDoubted = 64
)

// Access is what an answer shows of the user's session.
type Access uint8

// The kinds of access.
const (
	Unjudged  Access = iota // the request had no login, or the answer is no page
	SignedIn                // the page has a link to log out
	Unchanged               // it is as it was stored
	Plain                   // the page shows nothing either way
	Doubtful                // it is a refusal, or has a field for a password
	LoginWall               // it is a login page or leads to one, and is not stored
)

// session watches the user's login at one origin.
//
// One page that asks for a login proves nothing, as it may be for staff only. So a
// doubt has a page that was served before, the witness, fetched again. The session
// has ended if that too is now refused.
type session struct {
	witness  weburl.URL
	signedIn bool // the witness had a link to log out
	usual    bool // so had the page before it, which makes one without it suspect
	probing  bool // it is queued again
	vouched  bool // it has cleared a doubt before
	doubts   int  // in a row
	doubted  []storage.Version
}

// note takes in an answer, and says whether the witness is to be fetched or the session has ended.
func (s *session) note(u weburl.URL, r *Result) (probe, ended bool) {
	if s.probing && u == s.witness {
		ended = r.Access >= Doubtful || r.Access == Plain && (s.signedIn || r.Page.DuplicateOf != "")
		s.probing, s.vouched = false, true
		if !ended {
			s.doubted = nil
		}
		return false, ended
	}
	switch {
	case r.Access >= Doubtful, r.CookieEnded, r.Access == Plain && s.usual:
	case r.Access == Unjudged, s.probing, r.Status/100 != 2 && r.Access != Unchanged, r.Access != SignedIn && s.signedIn:
		return false, false
	default:
		*s = session{witness: u, signedIn: r.Access == SignedIn, usual: s.signedIn, vouched: s.vouched}
		return false, false
	}
	if s.witness == "" && r.Access != LoginWall {
		return false, false
	}
	s.doubts++
	if s.witness == "" {
		return false, s.doubts >= maxWalls
	}
	// The witness is fetched at the 1st, 2nd, 4th, 8th doubt and so on. If it has passed before, and the
	// only sign is a missing logout link, the first two are left out: some sites have that link on few pages.
	mild := r.Access < Doubtful && !r.CookieEnded && s.vouched
	return !s.probing && s.doubts&(s.doubts-1) == 0 && (!mild || s.doubts >= 4), false
}

// watchSession acts on what an answer, whose entry is in the draft, shows of the user's session.
func (d *draft) watchSession(t *Task, r *Result) {
	o := t.origin
	s := &o.session
	if referrer := t.Entry.Referrer; s.witness == "" && r.Access == LoginWall && referrer.Origin() == o.Name {
		// Memory has no witness after a restart or a handover.
		if e := d.entry(referrer); e.State == storage.Stored && e.Cause == "" && e.Flags&storage.Redirects == 0 {
			s.witness = referrer
		}
	}
	doubts := s.doubts
	probe, ended := s.note(t.URL, r)
	if (s.doubts > doubts || ended) && len(s.doubted) < maxDoubted {
		doubted := storage.Version{URL: t.URL}
		if d.Page != nil && t.Entry.Page == 0 {
			doubted.Seq = d.seq()
		}
		s.doubted = append(s.doubted, doubted)
	}
	switch {
	case ended:
		o.GaveUp, o.Detail = CauseSession, "the site has ended the session, or does not take the login: "+string(t.URL)+" is no longer served as to a member"
		if s.witness == "" {
			o.Detail = "the site does not take the login, and asks for one at " + string(t.URL)
		}
		d.takeBack(s.doubted, o)
		*s = session{}
	case probe:
		if witness := d.entry(s.witness); witness.Page != 0 {
			s.probing = true
			d.queue(witness)
		} else {
			*s = session{}
		}
	}
}

// takeBack fails the URLs that were fetched after the session had ended, and erases what strangers are shown there.
func (d *draft) takeBack(doubted []storage.Version, o *origin) {
	for _, v := range doubted {
		e := d.entry(v.URL)
		if v.Seq != 0 && e.Page == v.Seq {
			d.Erased = append(d.Erased, v)
			e.Page, e.Flags = 0, e.Flags&^(storage.Redirects|storage.Stale)
		}
		if e.State == storage.Stored || e.State == storage.Failed {
			e.State, e.Cause, e.Detail = storage.Failed, o.GaveUp, o.Detail
			d.set(e)
		}
	}
}
