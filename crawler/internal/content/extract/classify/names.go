package classify

import (
	"cmp"
	"strings"

	"golang.org/x/net/html/atom"

	"crawler/crawler/internal/content/extract/view"
)

// kind is a set of the things that an element's tag and names say it is.
type kind uint32

const (
	inNav kind = 1 << iota
	inHeader
	inFooter
	inAside
	inMain
	inArticle
	inForm
	inList
	inFigure
	inQuote
	inDetails
	inNoscript
	hidden
	inMenu
	inTop
	inBottom
	inSidebar
	inText
	inComment
	inPost
	inShare
	inRelated
	inPopup
	inAdvert
	inByline
	inProduct
	inReview
	inFilter
	inLogo
	inManual     // the content element of a generator of manuals or wikis
	inWayfinding // such a generator's own navigation
	kindCount    = iota
)

var tagKinds = map[atom.Atom]kind{
	atom.Nav: inNav, atom.Header: inHeader, atom.Footer: inFooter, atom.Aside: inAside, atom.Main: inMain, atom.Article: inArticle,
	atom.Form: inForm, atom.Li: inList, atom.Figure: inFigure, atom.Blockquote: inQuote, atom.Details: inDetails, atom.Noscript: inNoscript,
	atom.Time: inByline,
}

var roleKinds = map[string]kind{
	"navigation": inNav, "search": inNav, "menu": inNav, "banner": inHeader, "contentinfo": inFooter, "complementary": inAside,
	"main": inMain, "article": inArticle, "dialog": inPopup, "alertdialog": inPopup, "tabpanel": inDetails,
}

// partKinds holds parts of names, and wholeKinds whole class names and ids, by their hashes.
var partKinds = hashed(map[kind]string{
	inMenu:    "nav navbar navigation menu submenu megamenu breadcrumb breadcrumbs pagination pager toolbar toc dropdown",
	inTop:     "header masthead topbar",
	inBottom:  "footer copyright colophon legal disclaimer",
	inSidebar: "sidebar aside rail widgets",
	inText:    "entry article story prose richtext rte wysiwyg markdown description blog",
	inComment: "comment comments disqus respond commentlist",
	inPost:    "message reply replies answer thread topic postbody bbwrapper cooked forum",
	inShare:   "share sharing social sharedaddy follow newsletter subscribe signup cta",
	inRelated: "related recommended recommendations popular trending recent latest similar teaser upsell more",
	inPopup:   "cookie cookies consent gdpr modal popup overlay drawer onetrust tooltip",
	inAdvert:  "ad ads advert advertisement sponsored promo banner",
	inByline:  "author byline meta date tags bio signature caption credit",
	inProduct: "product products price",
	inReview:  "review reviews testimonial testimonials rating",
	inFilter:  "filter filters facet facets sort cart",
	inDetails: "faq faqs accordion",
	inLogo:    "logo brand branding",
})

var wholeKinds = hashed(map[kind]string{
	inManual: "md-content__inner theme-doc-markdown vp-doc sl-markdown-content mw-parser-output mw-content-text bd-article td-content theme-default-content " +
		"dokuwiki__content markdown-section",
	inWayfinding: "navheader navfooter docnav sphinxsidebar navbox catlinks printfooter dw__toc pageId docInfo md-source-file md-feedback " +
		"vector-toc siteSub breadcrumbs mw-hidden-catlinks",
	inLogo: "site-title wp-block-site-title",
})

// kindTable is a hash table that is mostly empty, so that a miss costs one load.
type kindTable [1 << 12]struct {
	hash uint32
	kind kind
}

func (t *kindTable) slot(hash uint32) uint32 {
	i := hash >> 20
	for t[i].kind != 0 && t[i].hash != hash {
		i = (i + 1) % uint32(len(t))
	}
	return i
}

func (t *kindTable) of(hash uint32) kind { return t[t.slot(hash)].kind }

func hashed(lists map[kind]string) *kindTable {
	kinds := new(kindTable)
	for kind, names := range lists {
		for name := range strings.FieldsSeq(names) {
			var hash uint32
			for _, c := range []byte(name) {
				hash = mix(hash, uint32(c|0x20))
			}
			entry := &kinds[kinds.slot(hash)]
			entry.hash, entry.kind = hash, entry.kind|kind
		}
	}
	return kinds
}

// maxNames is how many bytes of an attribute are read. Longer ones are lists of styles.
const maxNames = 100

// name reads what an element is called.
func (p *Page) name(b *box) {
	n := b.node
	b.firstName, b.own, b.shape = len(p.names), tagKinds[n.Tag], mix(0, uint32(n.Tag))
	if n.Source != nil {
		p.names = append(p.names, mix(1, uint32(n.Source.DataAtom)))
		if n.Source.DataAtom == 0 {
			p.addNames(b, n.Source.Data)
		}
		for i := range n.Source.Attr {
			switch a := &n.Source.Attr[i]; a.Key {
			case "class":
				b.shape += p.addNames(b, a.Val)
			case "role":
				b.own |= roleKinds[a.Val]
				p.addNames(b, a.Val)
			case "id", "itemprop", "data-testid", "data-widget_type", "data-component":
				p.addNames(b, a.Val)
			case "aria-hidden":
				p.addNames(b, a.Key+a.Val)
			case "hidden", "style":
				if view.IsHidden(n.Source) {
					b.own |= hidden
				}
			}
		}
	}
	b.endName = len(p.names)
}

// addNames notes each name of a list and its parts, as "post" and "body" of "postBody". It returns
// the hash of the first name. Digits do not count.
func (p *Page) addNames(b *box, list string) (first uint32) {
	for list = list[:min(len(list), maxNames)]; list != ""; {
		var name string
		name, list, _ = strings.Cut(list, " ")
		// WordPress names a post's subjects in its class, and Tailwind's variants are only styles.
		if name == "" || strings.HasPrefix(name, "tag-") || strings.HasPrefix(name, "category-") || strings.Contains(name[:min(len(name), 6)], ":") {
			continue
		}
		var part, whole uint32
		for i, c := range []byte(name) {
			letter := 'a' <= c|0x20 && c|0x20 <= 'z'
			if part != 0 && (!letter || c <= 'Z' && name[i-1] >= 'a') {
				p.names, b.own, part = append(p.names, part), b.own|partKinds.of(part), 0
			}
			if letter {
				part = mix(part, uint32(c|0x20))
			}
			if c < '0' || c > '9' {
				whole = mix(whole, uint32(c|0x20))
			}
		}
		if part != 0 && part != whole {
			p.names = append(p.names, part)
		}
		p.names, b.own, first = append(p.names, whole), b.own|partKinds.of(part)|wholeKinds.of(whole), cmp.Or(first, whole)
	}
	return first
}
