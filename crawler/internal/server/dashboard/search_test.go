package dashboard_test

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func searchPages(b *browser, g *group) {
	retype := func(query string) {
		b.do(chromedp.Evaluate[chromedp.Void](`(field => { field.focus(); field.value = '' })(document.querySelector('#search input'))`), chromedp.KeyEvent(query))
	}
	b.do(chromedp.Focus(`nav a[href="#/search"]`))
	b.press("Search")
	b.await("document.activeElement.name === 'q'")
	b.enter("site page 3")
	b.sees("#search .tally", fmt.Sprintf("About %d results", webPages))
	b.sees("#search li:first-child h3", "Site 3 page 3")
	b.press("Next")
	b.sees("#search .tally", "page 2")
	b.counts("#search ol li", 10)
	b.do(chromedp.Focus("#search li:last-child h3 a"), chromedp.Evaluate[chromedp.Void]("window.opened = [document.activeElement.text, scrollY]"), chromedp.KeyEvent(kb.Enter))
	b.await("document.querySelector('.about h2').textContent === opened[0]")
	b.do(chromedp.Evaluate[chromedp.Void]("history.back()"))
	b.sees("#search .pager [aria-current]", "2")
	b.await("document.querySelector('#search li:last-child h3').textContent === opened[0] && opened[1] > 0 && scrollY === opened[1]")

	retype("needles" + kb.Enter)
	b.sees("#search h3", hostileTitle)
	b.sees("#search mark", "needle")
	b.sees("#search ol p", `<img src="`+g.lure.URL)
	b.counts("#search :is(img, script, [onerror], [onmouseover], a:not([href^='#/']))", 0)
	retype("site:nowhere.test <b>" + kb.Enter)
	b.sees("#search .empty", "No page matches site:nowhere.test <b>.")

	retype("si")
	b.sees("#suggestions", "site page 3")
	b.counts("#suggestions li", 1) // not the query that found nothing
	b.do(chromedp.KeyEvent(kb.ArrowDown + kb.Enter))
	b.sees("#search li:first-child h3", "Site 3 page 3")
	wantLogged(b, g, `"query":"site page 3","count":2,"hits":120,"turned":1,"opened":1`)
}

func wantLogged(b *browser, g *group, entry string) {
	b.t.Helper()
	if log := ask(b.t, g.nodes[1], request{method: http.MethodGet, path: "/api/queries"}); !strings.Contains(log.body, entry) {
		b.t.Errorf("the query log has %s, want %s", log.body, entry)
	}
}
