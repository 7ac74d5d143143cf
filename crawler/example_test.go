package crawler_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"crawler/crawler"
	"crawler/crawler/config"
)

// A program runs a node, and receives each page as it is stored.
func Example() {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<!doctype html><title>This is %s</title> <a href="/news">news</a> <a href="/about">about</a>`, r.URL.Path)
	}))
	defer site.Close()
	folder, _ := os.MkdirTemp("", "crawl")
	defer os.RemoveAll(folder)

	options := crawler.Options{Node: config.DefaultNode(), SeedList: strings.NewReader(site.URL), Changes: config.Changes{"delay": {"10ms"}}}
	options.Data, options.Listen, options.Dashboard = folder, "127.0.0.1:0", "off"
	node, err := crawler.Start(context.Background(), options)
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()
	err = node.EachPage(context.Background(), func(page *crawler.Page) error {
		fmt.Println(page.Status, page.Facts().Title)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// 200 This is /
	// 200 This is /news
	// 200 This is /about
}
