package cli

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"crawler/crawler/api"
)

// finishes runs a crawl to its end, and checks its exit code and last line.
func (l *lab) finishes(flags string, code int, lastLine ...string) (log string) {
	l.t.Helper()
	p := l.spawn("start --until-done --delay 0 --listen 127.0.0.1:0 --dashboard off " + flags)
	exit := p.exit()
	log = strings.TrimSpace(p.stderr.String())
	last := log[strings.LastIndexByte(log, '\n')+1:]
	for _, want := range lastLine {
		if exit != code || !strings.Contains(last, want) {
			l.t.Fatalf("%s ended with %d, and should with %d and %q:\n%s", flags, exit, code, want, log)
		}
	}
	return log
}

func TestTheLastLineNamesTheRemedyAndTheRemedyWorks(t *testing.T) {
	l := newLab(t)
	site := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/repo":
			http.Redirect(w, r, "/repo/", http.StatusFound)
		case "/repo/", "/repo/a":
			fmt.Fprint(w, `<html><meta name=robots content=nofollow><a href=a>a</a><a href=gone>b</a>`)
		default:
			http.NotFound(w, r)
		}
	}))
	site.Config.ErrorLog = log.New(io.Discard, "", 0)
	site.StartTLS()
	defer site.Close()
	l.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw})))
	seed := site.URL + "/repo"

	l.finishes(seed, 1, "0 pages (2xx)", "1 failed URL (tls)", "--ca-cert")
	l.finishes(seed+" --ca-cert ca.pem", 0, "1 page (2xx), 1 redirect, 2 skipped (nofollow)", "--nofollow=off")
	said := l.finishes(seed+" --ca-cert ca.pem --nofollow=off --verbose", 0, "2 pages (2xx), 1 redirect, 1 error answer (http-404)")
	said += l.run("status")
	for text, want := range map[string]bool{"under " + seed + "/": true, "stored " + seed + "/a status=200": true, "view": false, "coordinator": false} {
		if strings.Contains(said, text) != want {
			t.Errorf("%q should be in the output: %v\n%s", text, want, said)
		}
	}
}

func TestASeedInTroubleIsToldAtOnceAndTriedAgainByTheNextStart(t *testing.T) {
	l := newLab(t)
	var mu sync.Mutex
	status := http.StatusServiceUnavailable
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		w.WriteHeader(status)
	}))
	defer site.Close()
	said := l.finishes(site.URL+" --give-up-after 1ms", 1, "1 failed URL (http-503)")
	if !strings.Contains(said, "is being tried again after a failure (http-503") {
		t.Errorf("the first failure is not in:\n%s", said)
	}
	mu.Lock()
	status = http.StatusOK
	mu.Unlock()
	l.finishes(site.URL+" --give-up-after 1ms", 0, "1 page (2xx)")
}

func TestALaterAddGetsNoCredentialsAndCookiesOutliveARestart(t *testing.T) {
	l := newLab(t)
	var got sync.Map
	serve := func(name string) string {
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			user, _, _ := r.BasicAuth()
			got.Store(name+r.URL.Path, user+"|"+r.Header.Get("X-Key")+"|"+r.Header.Get("Cookie"))
			if name == "a" && r.URL.Path == "/" {
				w.Header().Set("Set-Cookie", "visit=1")
			}
		}))
		t.Cleanup(site.Close)
		return site.URL
	}
	a := serve("a")
	l.finishes(a+" --basic-auth ann:p --header X-Key:k", 0, "1 page")
	l.node("one", "--data crawl-data")
	l.run("add " + a + "/more " + serve("b"))
	l.run("add --basic-auth cy:p " + serve("c"))
	l.run("wait")
	// Cookies know no ports.
	for page, want := range map[string]string{"a/": "ann|k|", "a/more": "ann|k|visit=1", "b/": "||visit=1", "c/": "cy||visit=1"} {
		if sent, _ := got.Load(page); sent != want {
			t.Errorf("%s got %v, want %s", page, sent, want)
		}
	}
}

func TestACrawlThatFindsNothingSaysWhy(t *testing.T) {
	for want, status := range map[string]api.Status{
		"among --types image/*": {Tally: api.Tally{Reached: true}, Settings: map[string]string{"types": "image/*"}},
		"links to other hosts":  {Tally: api.Tally{Reached: true, OK: 1}},
		"--include":             {Tally: api.Tally{Reached: true, OK: 1, Skipped: map[string]int64{"exclude": 4}}},
	} {
		if got := outcome(status); !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}
