package dashboard_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"crawler/crawler"
	"crawler/crawler/api"
	"crawler/crawler/config"
)

// TestLargeAndDamagedBodies reads the same store through the HTTP API and through EachPage.
func TestLargeAndDamagedBodies(t *testing.T) {
	t.Parallel()
	bodies := map[string][]byte{"/large": make([]byte, 4<<20+1), "/small": make([]byte, 300), "/sound": make([]byte, 300)}
	random := rand.NewChaCha8([32]byte{1})
	for _, path := range []string{"/large", "/small", "/sound"} {
		_, _ = random.Read(bodies[path])
	}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = w.Write(bodies[r.URL.Path])
	}))
	defer site.Close()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	o := crawler.Options{Node: config.DefaultNode(), Token: token, NoSync: true, Changes: config.Changes{"delay": {"0"}, "max-decoded": {"1000"}},
		SeedList: strings.NewReader(site.URL + "/large\n" + site.URL + "/small\n" + site.URL + "/sound")}
	o.Data, o.Listen, o.Dashboard, o.MinFree = t.TempDir(), "127.0.0.1:0", "127.0.0.1:0", 0
	start := func() *crawler.Node {
		node, err := crawler.Start(t.Context(), o)
		check(err)
		t.Cleanup(node.Kill)
		<-node.Ready()
		_, err = node.Wait(t.Context(), api.None{})
		check(err)
		return node
	}
	eachPage := func(node *crawler.Node) (whole int, err error) {
		err = node.EachPage(t.Context(), func(page *crawler.Page) error {
			want, body := bodies[page.URL.Path()], page.Open()
			defer body.Close()
			all, err := io.ReadAll(body)
			if bytes.Equal(all, want) && bytes.Equal(page.Body, want[:min(len(want), 1000)]) && (page.Truncated == "") == (len(want) <= 1000) {
				whole++
			}
			return err
		})
		return whole, err
	}

	node := start()
	if whole, err := eachPage(node); whole != 3 || err != nil {
		t.Errorf("EachPage gave %d pages whole: %v", whole, err)
	}
	if a := ask(t, node, request{path: "/api/body?url=" + site.URL + "/large"}); a.body != string(bodies["/large"]) {
		t.Errorf("the API gave %d bytes, with status %d", len(a.body), a.status)
	}
	for _, r := range []request{{method: "POST", path: "/api/recrawl?status=404"}, {path: "/api/pages?host=a.test&host=b.test"}} {
		if a := ask(t, node, r); a.status != http.StatusBadRequest {
			t.Errorf("%s: %+v", r.path, a)
		}
	}
	check(node.Close())

	segments, _ := filepath.Glob(filepath.Join(o.Data, "store", "journal", "*.segment"))
	for _, segment := range segments {
		content, err := os.ReadFile(segment)
		check(err)
		for _, path := range []string{"/large", "/small"} {
			content = bytes.ReplaceAll(content, bodies[path][100:120], make([]byte, 20))
		}
		check(os.WriteFile(segment, content, 0o600))
	}
	o.SeedList = nil
	node = start()
	whole, err := eachPage(node)
	if whole != 1 || !errors.Is(err, crawler.ErrDamaged) || !strings.Contains(err.Error(), "/large is damaged") || !strings.Contains(err.Error(), "/small is damaged") {
		t.Errorf("EachPage gave %d pages whole: %v", whole, err)
	}
	for _, path := range []string{"body?url=" + site.URL + "/large", "page?url=" + site.URL + "/small", "grep?pattern=x", "follow?from_start&prefix=" + site.URL + "/small"} {
		if a := ask(t, node, request{path: "/api/" + path}); a.status != http.StatusConflict || !strings.Contains(a.body, " is damaged") {
			t.Errorf("%s: %d %.200q", path, a.status, a.body)
		}
	}
	if a := ask(t, node, request{path: "/api/grep?pattern=x&partial"}); a.status != http.StatusOK || !strings.HasPrefix(a.body, `{"damaged":"`+site.URL+"/small") {
		t.Errorf("with partial: %+v", a)
	}
}
