package e2e_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"crawler/crawler"
	"crawler/crawler/api"
	"crawler/crawler/internal/pages/export"
	"crawler/crawler/internal/pages/query"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// largeNoise is just too long for a page's own record, and cannot be compressed.
func largeNoise(seed byte) string {
	noise := make([]byte, 4<<20+1)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(noise)
	return string(noise)
}

func TestALargeBodyGoesOnFromAnotherCopy(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.grow(3)
		file := largeNoise(1)
		c.serve("site.test", pages{"/": typed("video/mp4", file)}.site)
		c.run(site)
		page, keptOn := one[storage.Page](c, api.Get, site+"/"), c.show(site+"/").KeptOn
		named := func(name string) *crawler.Node {
			return c.nodes[slices.IndexFunc(c.nodes, func(n *crawler.Node) bool { return n.Name() == name })]
		}
		body := query.Stored(&page, query.Bodies(c.t.Context(), named(keptOn[1]), false))
		defer body.Close()
		var got bytes.Buffer
		_, err := io.CopyN(&got, body, 300_000)
		must(c.t, err)
		named(keptOn[0]).Kill()
		_, err = io.Copy(&got, body)
		c.expect(err == nil && got.String() == file, "got %d of %d bytes: %v", got.Len(), len(file), err)
	})
}

func TestALargeBodyIsComparedToItsEnd(t *testing.T) {
	scenario(t, func(c *crawl) {
		start := anchors("/linked") + strings.Repeat(" ", 4<<20)
		k := newWiki(c, 1)
		c.set("max-decoded=1KB")
		k.put("/1", html(start+"old"))
		c.run(site)
		c.wantState(site+"/1", "stored", "max-decoded", "stored whole")
		c.wantState(site+"/linked", "stored", "http-404", "")
		k.put("/1", encoded("gzip", gzipped(start+"old")))
		c.recrawl()
		c.expect(!c.show(site+"/1").CheckedAt.IsZero(), "the same body in gzip was taken for a change")
		k.put("/1", encoded("gzip", gzipped(start+"new")))
		c.recrawl()
		c.expect(c.show(site+"/1").Size == len(start)+3 && c.body(site+"/1") == start+"new", "a change at the end went unseen")
	})
}

func TestAnExportAsksAgainForALargeBodyThatWasReplaced(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{"/": inTurn(typed("video/mp4", largeNoise(1)), typed("video/mp4", largeNoise(2)))}.site)
		c.set("keep-versions=1")
		c.run(site)
		var out bytes.Buffer
		var last api.Row
		scan := func(r api.ScanRequest) {
			must(c.t, c.node().Scan(c.t.Context(), r, func(row api.Row) error {
				if row.IsResult() {
					last, last.Data = row, slices.Clone(row.Data)
				}
				return nil
			}))
		}
		write := func() error { return export.WriteRow(&out, last.Data, query.Bodies(c.t.Context(), c.node(), false)) }
		request := api.ScanRequest{Kind: api.Export, Export: &api.ExportOptions{Format: export.Tianwang}}
		scan(request)
		c.recrawl()
		err := write()
		c.expect(errors.Is(err, export.ErrGone) && out.Len() == 0, "wrote %d bytes: %v", out.Len(), err)
		request.URLs = []weburl.URL{weburl.URL(last.Key)}
		scan(request)
		must(c.t, write())
		c.expect(strings.HasSuffix(out.String(), largeNoise(2)+"\n"), "the new version was not written")
	})
}

func TestAHigherMaxDecodedFindsMoreLinksInWhatWasTakenForABomb(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{"/": encoded("gzip", gzipped(strings.Repeat(" ", 5<<20)+anchors("/end")))}.site)
		c.set("max-body=1MB", "max-decoded=1MB")
		c.run(site)
		c.wantState(site+"/", "stored", "max-decoded", "unpacks to more")
		c.change("max-decoded=10MB")
		c.wantPages(site, "/", "/end")
	})
}
