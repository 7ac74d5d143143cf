package action

import (
	"iter"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// force is how surely a word means that something is done.
type force uint8

const (
	none     force = iota
	perhaps        // a verb that is a noun too, as in /watch/123
	changes        // a verb that acts if it has something to act on
	edits          // opens a form, which may lock its page
	destroys       // acts even by itself
	buys
	logsIn
	logsOut
	tool // a wiki's report on a page
)

// verb is what a name in a URL says.
type verb struct {
	force     force
	hasObject bool // as in delete-post
}

var verbs = map[force]string{
	perhaps: "add archive block clear clone close complete confirm create done drop duplicate empty favorite favourite finish flag flush follow hide " +
		"import insert install join kick kill leave like lock mark move new pay pin promote protect refund rename reset save send set spam star " +
		"sync update upgrade watch",
	changes: "accept activate approve ban cancel deactivate decline demote disable discard disconnect dismiss downvote enable exit impersonate markread " +
		"markallread markasread markpatrolled markspam markunread patrol publish quit reboot regenerate reject reopen resend restart restore revert revoke " +
		"rollback shutdown subscribe suspend toggle unapprove unarchive unban unblock undelete undo unfavorite unflag unfollow unhide uninstall unlike " +
		"unlock unpin unprotect unpublish unspam unstar unsubscribe unsuspend untrash unwatch upvote vote",
	edits:    "edit reply bearbeiten editar modifier",
	destroys: "del delete destroy erase purge remove trash wipe borrar eliminar excluir loeschen löschen supprimer удалить 删除 削除 삭제",
}

// objects are what sites act on. "delete-post" is an action, and "remove-stains" an article.
const objects = "account address all article attachment cache comment contact document draft entry event file group image item key link member " +
	"message msg node note notification order page photo plugin post product profile project read record row session subscription task thread ticket " +
	"token topic user"

// phrases are names that take no object.
var phrases = map[force]string{
	changes:  "accountclose cacheclear cacheflush clearcache closeaccount flushcache movedown moveup",
	destroys: "deleteid delid dodelete removeid",
	edits:    "replytocom newreply newthread newtopic draftdel",
	buys:     "addtocart addtobasket addtobag addtowishlist addtocompare addtofavorites addcart cartadd buynow removefromcart removefromwishlist",
	logsIn: "login logon signin signup register wplogin wpsignup userlogin createaccount lostpassword resendpwd anmelden connexion " +
		"specialuserlogin specialcreateaccount",
	logsOut: "abmelden ausloggen cerrarsesion cerrarsesión deconnexion déconnexion sedéconnecter uitloggen wyloguj loggaut sair esci выйти выход " +
		"退出 退出登录 注销 登出 ログアウト 로그아웃 deconnecter endsession killsession logmeout samlslo sessionend ssoslo",
	tool: "specialwhatlinkshere specialrecentchangeslinked specialmovepage specialblock specialemailuser specialupload specialuserrights",
}

// vocabulary has each name in its squeezed form.
var vocabulary = sync.OnceValue(func() map[string]verb {
	all := map[string]verb{}
	for force, list := range verbs {
		for word := range strings.FieldsSeq(list) {
			for object := range strings.FieldsSeq(objects) {
				all[word+object], all[word+object+"s"], all[object+word] = verb{force, true}, verb{force, true}, verb{force, true}
			}
		}
	}
	for _, lists := range []map[force]string{verbs, phrases} {
		for force, list := range lists {
			for word := range strings.FieldsSeq(list) {
				all[word] = verb{force: force}
			}
		}
	}
	for word := range strings.FieldsSeq("logout logoff signout signoff") {
		for _, before := range strings.Split(",account,admin,app,auth,cas,customer,do,force,jspringsecurity,member,my,saml,session,site,specialuser,sso,user,wp", ",") {
			for _, after := range strings.Split(",action,all,confirm,everywhere,handler,now,page,process,servlet,user", ",") {
				all[before+word+after] = verb{force: logsOut}
			}
		}
	}
	return all
})

// squeezed is room for a name in lower case, with nothing but its letters and digits.
// So Log_Out, log-out and logOut are one word.
type squeezed [40]byte

// of returns nothing for a name that is longer than any that matters.
func (s *squeezed) of(name string) []byte {
	word := s[:0]
	for _, r := range name {
		switch {
		case len(word)+utf8.UTFMax > len(s):
			return nil
		case 'a' <= r && r <= 'z', '0' <= r && r <= '9':
			word = append(word, byte(r))
		case unicode.IsLetter(r):
			word = utf8.AppendRune(word, unicode.ToLower(r))
		}
	}
	return word
}

func verbIn(name string) verb {
	var s squeezed
	return vocabulary()[string(s.of(name))]
}

// commandIn is verbIn for a name that is known to be a command, whose object may be any word.
func commandIn(name string) verb {
	if v := verbIn(name); v.force != none {
		return v
	}
	var strongest force
	for word := range wordsOf(name) {
		if views.has(word) { // as in show_edit_history
			return verb{}
		}
		if f := verbIn(word).force; f <= destroys || f == logsOut {
			strongest = max(strongest, f)
		}
	}
	if strongest != none {
		return verb{strongest, true}
	}
	var s squeezed
	word := string(s.of(name))
	for _, known := range [...]string{"delete", "remove", "destroy", "toggle", "unsubscribe", "logout"} {
		if strings.HasSuffix(word, known) || strings.HasPrefix(word, known) && !strings.HasPrefix(word, known+"d") {
			return verb{verbIn(known).force, true}
		}
	}
	return verb{}
}

var views = setOf("browse display get history list log search show view")

// wordsOf splits a name such as approve_all, task.edit or markAsSpam.
func wordsOf(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, last := 0, rune(0)
		for i, r := range name {
			if !unicode.IsLetter(r) || unicode.IsUpper(r) && unicode.IsLower(last) {
				if !yield(name[start:i]) {
					return
				}
				start = i
			}
			last = r
		}
		yield(name[start:])
	}
}

// set is a set of squeezed names.
type set map[string]bool

func setOf(list string) set {
	s := set{}
	for word := range strings.FieldsSeq(list) {
		s[word] = true
	}
	return s
}

func (names set) has(name string) bool {
	var s squeezed
	return names[string(s.of(name))]
}

// isID reports whether a segment or value is a number, a UUID or a hash.
func isID(s string) bool {
	return s != "" && strings.Trim(s, "0123456789") == "" || len(s) >= 16 && strings.Trim(s, "0123456789abcdefABCDEF-") == ""
}
