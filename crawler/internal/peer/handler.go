package peer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
)

// Refusal is an error that the other node gave, as opposed to one in reaching it.
type Refusal struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (r *Refusal) Error() string { return r.Message }

// Refuse answers a request with an error. A Refusal keeps its status.
func Refuse(w http.ResponseWriter, err error) {
	refusal := &Refusal{Status: http.StatusConflict}
	errors.As(err, &refusal)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(refusal.Status)
	_ = json.NewEncoder(w).Encode(Refusal{Message: err.Error()})
}

// maxRequest bounds a JSON request. The largest are settings, with their cookies and certificates.
const maxRequest = 16 << 20

// Handler serves a function that Call reaches. An empty body stands for the zero In.
func Handler[In, Out any](serve func(context.Context, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := Decode(w, r, &in); err != nil {
			Refuse(w, err)
			return
		}
		out, err := serve(r.Context(), in)
		Answer(w, out, err)
	}
}

// Answer writes a call's result as JSON, or refuses the call if it has failed.
func Answer(w http.ResponseWriter, result any, err error) {
	if err != nil {
		Refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(result)
}

// Decode reads a request's JSON body, if it has one.
func Decode(w http.ResponseWriter, r *http.Request, in any) error {
	// Reading to the end lets the server notice when the caller goes away.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err == nil && len(body) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(in)
	}
	if err != nil {
		return &Refusal{http.StatusBadRequest, "the request is not the JSON that this call takes: " + err.Error()}
	}
	return nil
}
