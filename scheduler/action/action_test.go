package action

import (
	"strings"
	"testing"

	"crawler/scheduler/weburl"
)

func at(target string) weburl.URL {
	if strings.HasPrefix(target, "/") {
		target = "https://site.test" + target
	}
	return weburl.URL(target)
}

func skips(v Visitor, target string) bool {
	return v.Sign(at(target)) != "" || v.AdminArea(at(target)) != ""
}

func TestSigns(t *testing.T) {
	for _, c := range []struct {
		name               string
		stranger, signedIn bool
		targets            string
	}{
		{"logging out", true, true, `/logout /logout/ /Account/LogOff /users/sign_out /user/logout /log-out /logout.php /api/logout /auth/signout?next=/
			/doLogout.action /index.php/logout /?logout /?logout=1 /doku.php?id=start&do=logout /index.php?title=Special:UserLogout&returnto=Main
			/wiki/Special:UserLogout /index.php?title=Special%3AUserLogout /ucp.php?mode=logout&sid=1 /index.php?route=account/logout
			/index.php?r=site%2Flogout /?q=user/logout /index.php?page=logout /index.php?action=logout;abc=1 /konto/abmelden /logout;jsessionid=7
			/j_spring_security_logout /logout2.php /logout_process.php /site-logout /logout-confirm /logmeout /logout.json /?fuseaction=user.logout`},
		{"tokens", true, true, `/x?_wpnonce=ab12 /x?sectok=ab /x?csrf_token=a /x?csrfmiddlewaretoken=a /x?authenticity_token=a /x?_token=a /x?sesskey=a
			/x?form_key=a /x?__RequestVerificationToken=a /x?XSRF-TOKEN=a /x?0123456789abcdef0123456789abcdef=1 /docs/x?my_nonce=1
			/x?_xfToken=a /x?my_post_key=a /x?_authenticator=a`},
		{"verbs", true, true, `/posts/5/delete /posts/5/delete/ /delete/5 /delete/post/5 /delete.php?id=5 /delete?id=5 /deleteWidget.php?w=5 /user_delete.php?u=2
			/delete-post/5 /blog/5/delete /blog/delete/5 /items/apple/delete /?action=delete&id=1 /?action=trash /?do=revert&rev=1 /?delete=5 /?del=5
			/cart?remove_item=ab /?op=deleteWidget /index.php?task=article.publish /comments/7/approve /polls/3/vote /?action=vote /unsubscribe?id=9
			/notes/6fa459ea-ee8a-3ca4-894e-db77e160355e/destroy /docs/x.php?action=delete /?cmd=remove /orders/12/cancel
			/?action=markpatrolled&rcid=1 /?do=approve_comment_now /?action=ajaxBanVisitor /bulk_publish.php?x=1
			/posts/5/delete.json /users/5/suspend /keys/5/regenerate /?aktion=loeschen&id=3 /?bulk_action=trash /?delete_id=5 /items/5/move_up /job/x/doDelete`},
		{"forms", true, true, `/index.php?title=A&action=edit /index.php?title=A&veaction=edit /doku.php?id=a&do=edit /node/5/edit /wiki/Foo/edit /?p=4&replytocom=2
			/comment/reply/5 /posting.php?mode=reply&t=1 /newreply.php?t=5 /?add-to-cart=12 /cart/add/12 /cart/add?sku=a /cart.php?action=add&p=1
			/shop/?add_to_wishlist=3 /add-to-cart/5 /index.php?title=Special:UserLogin&returnto=A /login?next=/a /doku.php?id=a&do=register
			/index.php/Special:WhatLinksHere/A /index.php?title=A&action=info`},
		{"administration", true, true, `/wp-admin/ /blog2/wp-admin/edit.php /admin /admin/users /admin.php /administrator/index.php /doku.php?id=a&do=admin`},
		{"only when signed in", false, true, `/logout.html /account/delete /delete-account /delete/my-note /docs/15/delete /threads/5/watch /vote/123 /x?token=abc
			/app/admin/ /login /post-new.php /?action=archive&id=1 /notifications/mark-all-read /?page=delete /?like=55 /?action=markAsSpam
			/log/out /session/end /saml/slo /disconnect /user/exit /?go=logout /?what=delete&id=3 /cache/clear /account/close /server/restart
			/tasks/5/complete /groups/5/leave /?cmd=drop&table=a /administration/ /typo3/ /repo/tree/src/logout.php /repo/diff/delete.php?id=ab12`},
		{"pages about it", false, false, `/ /how-to-delete-a-post /blog/logout-best-practices/ /blog/how-to-log-out /logout-tips /wiki/Logout /wiki/Delete
			/index.php/Delete /index.php?title=Logout /doku.php?id=logout /docs/logout /docs/api/delete /help/delete-account /sql-delete.html /tags/delete
			/search?q=delete /search?q=logout /2024/05/delete/ /2024/05/17/logout/ /en-US/docs/Web/Operators/delete /questions/123/delete-file
			/t/delete-post/123 /remove-stains/123 https://docs.site.test/auth/logout /icons/delete.png /js/logout.js /file.pdf?nonce=1&token=2
			/watch?v=5 /watch/123 /archive/2020 /block/123456 /editorial.php?id=5 /editions/5 /?annonce=5 /?action=view&id=1 /?deleted=1 /?edit=0 /?action=show_edit_history
			/log/?follow=1 /index.php?title=A&action=history /shop.php?action=info&id=5 /doku.php?id=a&sectok= /addresses/5 /cart /?view=deleted
			/author/admin/ /docs/admin/ /admin.html /wiki/User:Admin /wp-admin/css/a.css /roadmap /?author=admin /articles/deleting-files
			/?s=logout /?tag=delete /?folder=trash /img?rotate=90 /about/administration/ /new-products /photo/archive /join /blog/exit /docs/exit /how-to-logout.php`},
	} {
		for target := range strings.FieldsSeq(c.targets) {
			for v, want := range map[Visitor]bool{{}: c.stranger, {SignedIn: true}: c.signedIn} {
				if skips(v, target) != want {
					t.Errorf("%s: %s for %+v: skipped is %v, want %v", c.name, target, v, !want, want)
				}
			}
		}
	}
}

func TestARedirectToALoginIsFollowed(t *testing.T) {
	for _, target := range []string{"/login?next=/a", "/users/sign_in", "/wp-login.php?redirect_to=a", "/session/new", "/o/auth?client_id=a&response_type=code&nonce=1"} {
		if v := (Visitor{Redirected: true}); skips(v, target) || !LeadsToLogin(at(target)) {
			t.Errorf("%s: skipped is %v, and a login is %v", target, skips(v, target), LeadsToLogin(at(target)))
		}
	}
	if LeadsToLogin(at("/docs/login")) {
		t.Error("a page about logging in is taken for a login")
	}
}

func TestTheTextOfALink(t *testing.T) {
	for _, c := range []struct {
		target, text string
		acts         bool
	}{
		{"/bye", "Log out", true}, {"/u/x", "退出登录", true}, {"/x.php?k=5", "Delete", true}, {"/x/5", " Remove ", true},
		{"/bye", "How to log out", false}, {"/docs/sessions", "Log out", false}, {"/doku.php?id=logout", "logout", false}, {"/keys", "Delete", false},
	} {
		if got := TextActs(at(c.target), c.text); got != c.acts {
			t.Errorf("%q to %s: acts is %v", c.text, c.target, got)
		}
	}
}

func BenchmarkSign(b *testing.B) {
	u := at("/news/2024/some-long-title-of-an-article.html?page=2")
	for b.Loop() {
		skips(Visitor{}, string(u))
	}
}
