package api

import (
	"context"
	"encoding/json"
	"io"
	"net/http"

	"crawler/crawler/config"
	"crawler/crawler/internal/cluster/lists"
	"crawler/crawler/internal/cluster/peer"
	"crawler/crawler/internal/pages/query"
)

// Controls is what can be asked of a running group. A node has them, and so has a Client.
type Controls interface {
	query.Source
	Status(context.Context, StatusRequest) (Status, error)
	// Addresses are those of the members that are up.
	Addresses(context.Context, None) ([]string, error)
	// Add takes a seed file, and Block a blocklist, in any of the forms that users write.
	Add(context.Context, io.Reader) (lists.Summary, error)
	Block(context.Context, io.Reader) (lists.Summary, error)
	// AddWith is Add for seeds that have credentials of their own.
	AddWith(context.Context, io.Reader, config.Credentials) (lists.Summary, error)
	Set(context.Context, SetRequest) (None, error)
	Pause(context.Context, None) (None, error)
	Resume(context.Context, None) (None, error)
	// Wait returns when the crawl is done.
	Wait(context.Context, None) (None, error)
	Recrawl(context.Context, SweepRequest) (None, error)
	Delete(context.Context, SweepRequest) (Swept, error)
	// Leave returns when the member is gone and its folder may be deleted.
	Leave(context.Context, MemberRequest) (None, error)
	Stop(context.Context, MemberRequest) (None, error)
	Remove(context.Context, MemberRequest) (None, error)
	Recover(context.Context, None) (None, error)
}

// Served is the Controls of a node, which knows what group it is in.
type Served interface {
	Controls
	GroupID() string
}

const groupPath = "/api/group"

// Serve adds the calls under /api/. Whoever serves the mux must first check who is calling.
func Serve(mux *http.ServeMux, c Served) {
	mux.Handle("POST "+groupPath, peer.Handler(func(context.Context, None) (string, error) { return c.GroupID(), nil }))
	for name, handler := range map[string]http.HandlerFunc{
		"status": peer.Handler(c.Status), "seeds": addSeeds(c), "blocklist": upload(c.Block), "set": peer.Handler(c.Set), "addresses": peer.Handler(c.Addresses),
		"pause": peer.Handler(c.Pause), "resume": peer.Handler(c.Resume), "wait": peer.Handler(c.Wait),
		"recrawl": peer.Handler(c.Recrawl), "delete": peer.Handler(c.Delete), "leave": peer.Handler(c.Leave),
		"stop": peer.Handler(c.Stop), "remove": peer.Handler(c.Remove), "recover": peer.Handler(c.Recover),
	} {
		mux.Handle("POST /api/"+name, withoutQuery(handler))
	}
	mux.Handle("POST "+query.Path, withoutQuery(query.Handler(c)))
}

// withoutQuery refuses parameters in the URL. A filter given there, as the reads take it, would pick everything.
func withoutQuery(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != "" {
			peer.Refuse(w, wrong("this call takes no parameters in its URL: give them in the body"))
			return
		}
		handler(w, r)
	}
}

// The request headers in which seeds bring their credentials, as the body is the seed file.
const (
	seedHeader = "Seed-Header"
	seedLogin  = "Seed-Basic-Auth"
)

func addSeeds(c Controls) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		credentials := config.Credentials{Headers: r.Header.Values(seedHeader), BasicAuth: r.Header.Get(seedLogin)}
		upload(func(ctx context.Context, file io.Reader) (lists.Summary, error) {
			return c.AddWith(ctx, file, credentials)
		})(w, r)
	}
}

func upload(take func(context.Context, io.Reader) (lists.Summary, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		summary, err := take(r.Context(), r.Body)
		if err != nil {
			peer.Refuse(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(summary)
	}
}
