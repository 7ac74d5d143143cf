// Package dashboard is a node's face for browsers, scripts and monitors: the
// dashboard, the JSON API, metrics, probes and profiles, on one HTTP listener.
//
// Nothing about the crawl is told, and nothing is done, without the key. What
// came from a crawled site leaves here only as data: no browser runs or renders it.
package dashboard

import (
	"context"
	"embed"
	"io"
	"net/http"
	"net/http/pprof"

	"crawler/crawler/internal/peer"
	"crawler/crawler/internal/server/admin"
)

//go:embed web
var web embed.FS

// Options wire the dashboard to its node.
type Options struct {
	Controls *admin.Controls
	// Begun is closed when the node has reached its group.
	Begun <-chan struct{}
	Key   string
	// Name is the one host name, other than localhost, that requests may use.
	Name  string
	Pprof bool
}

// New returns the handler. Work that several requests share ends with ctx.
func New(ctx context.Context, o Options) http.Handler {
	private := http.NewServeMux()
	o.Controls.Serve(private)
	reads{o.Controls}.serve(private)
	private.Handle("GET /api/hosts/top", &ranker{ctx: ctx, source: o.Controls})
	private.HandleFunc("GET /api/departure", func(w http.ResponseWriter, r *http.Request) { o.tellDeparture(ctx, w, r) })
	private.Handle("GET /metrics", metrics(o.Controls))
	if o.Pprof {
		private.HandleFunc("GET /debug/pprof/", pprof.Index)
		private.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
		private.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	}

	public := http.NewServeMux()
	for _, path := range []string{"/api/", "/metrics", "/debug/"} {
		public.Handle(path, needKey(o.Key, private))
	}
	public.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, web, "web/index.html") })
	public.Handle("GET /web/{file}", http.FileServerFS(web))
	public.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	public.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if lack := o.unready(); lack != "" {
			http.Error(w, "not ready: "+lack, http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ready\n")
	})
	return guard(o.Name, public)
}

// tellDeparture answers when the node ends, and says whether it has left its group. Afterwards nobody could.
func (o *Options) tellDeparture(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	select {
	case <-ctx.Done():
	case <-r.Context().Done():
	}
	left := false
	select {
	case <-o.Controls.Left:
		left = true
	default:
	}
	_ = writeJSON(w, map[string]bool{"left": left})
}

// unready says what keeps the node from fetching, in words that name nothing of the crawl.
func (o *Options) unready() string {
	if !o.Controls.Monitor.Fit() {
		return "the disk is full or failing"
	}
	select {
	case <-o.Begun:
	default:
		return "starting"
	}
	if !o.Controls.Group.Leased() {
		return "no lease from the group"
	}
	return ""
}

func refusal(status int, message string) error {
	return &peer.Refusal{Status: status, Message: message}
}
