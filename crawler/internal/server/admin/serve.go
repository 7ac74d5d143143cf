package admin

import (
	"context"
	"net/http"
	"reflect"
	"strings"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/pages/query"
	"crawler/crawler/internal/peer"
)

// Serve adds the calls of api.Controls under /api/. Whoever serves the mux must first check who is calling.
func (c *Controls) Serve(mux *http.ServeMux) {
	handlers := map[string]http.HandlerFunc{
		"scan":      query.Handler(c.Scan),
		"seeds":     c.addSeeds,
		"blocklist": c.setBlocklist,
		"group":     peer.Handler(func(context.Context, api.None) (string, error) { return c.Group.ID(), nil }),
	}
	for method := range reflect.TypeFor[api.Controls]().Methods() {
		if method.Type.NumIn() == 2 && method.Type.In(1).Kind() == reflect.Struct {
			handlers[strings.ToLower(method.Name)] = command(reflect.ValueOf(api.Controls(c)).MethodByName(method.Name))
		}
	}
	for name, handler := range handlers {
		mux.Handle("POST /api/"+name, withoutQuery(handler))
	}
}

// command serves a method that takes a context and a request, and gives an answer and an error.
func command(method reflect.Value) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request := reflect.New(method.Type().In(1))
		if err := peer.Decode(w, r, request.Interface()); err != nil {
			peer.Refuse(w, err)
			return
		}
		results := method.Call([]reflect.Value{reflect.ValueOf(r.Context()), request.Elem()})
		err, _ := results[1].Interface().(error)
		peer.Answer(w, results[0].Interface(), err)
	}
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

func (c *Controls) addSeeds(w http.ResponseWriter, r *http.Request) {
	credentials := config.Credentials{Headers: r.Header.Values(api.HeaderForSeeds), BasicAuth: r.Header.Get(api.LoginForSeeds)}
	summary, err := c.AddWith(r.Context(), r.Body, credentials)
	peer.Answer(w, summary, err)
}

func (c *Controls) setBlocklist(w http.ResponseWriter, r *http.Request) {
	summary, err := c.Block(r.Context(), r.Body)
	peer.Answer(w, summary, err)
}
