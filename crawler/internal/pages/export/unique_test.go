package export

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"crawler/crawler/api"
	"crawler/scheduler/weburl"
)

func TestUniqueWritesEachPageOnceInAnyOrder(t *testing.T) {
	var items []Item
	for _, c := range [][3]string{
		{"/beans", "/beans", "Beans"},
		{"/beans?from=menu", "/beans", "Beans, from the menu"},
		{"/old-beans", "/beans?from=menu", "Old beans"},
		{"/peas", "", "Peas<footer>1</footer>"},
		{"/peas?print", "", "Peas<footer>2</footer>"},
		{"/noindex-peas", "", "Peas<footer>3</footer>"},
		{"/leeks?a", "/not-stored", "Leeks"},
		{"/kale", "/", "Kale"},
		{"/", "", "Home"},
		{"/index.html", "/", "Home again"},
		{"/app1", "", "<script>1</script>"},
		{"/app2", "", "<script>2</script>"},
		{"/loop1", "/loop2", "Loop 1"},
		{"/loop2", "/loop1", "Loop 2"},
	} {
		body := `<link rel=canonical href="` + c[1] + `"><p>` + c[2]
		item := page(weburl.URL("http://site.test"+c[0]), "text/html", body)
		item.Latest.Digest, item.Latest.NoIndex = xxh3.HashString128(body).Bytes(), strings.Contains(c[0], "noindex")
		items = append(items, item)
	}
	written := func(unique string) (paths []string) {
		for row := range bytes.Lines(toStdout(t, api.ExportOptions{Format: JSONL, Unique: unique}, items...)) {
			var l line
			if json.Unmarshal(row, &l) != nil {
				t.Fatalf("got %s", row)
			}
			paths = append(paths, strings.Replace(l.URL.Target(), "loop2", "loop1", 1))
		}
		slices.Sort(paths)
		return paths
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
		got := strings.Join(written(ByContent), " ")
		if got != "/ /app1 /app2 /beans /kale /leeks?a /loop1 /peas" {
			t.Fatalf("got %s", got)
		}
	}
	if got := written(ByBody); len(got) != len(items) {
		t.Errorf("by body got %q", got)
	}
}
