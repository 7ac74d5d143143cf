package admin

import (
	"net/http"

	"crawler/crawler/api"
	"crawler/crawler/internal/peer"
)

// Several calls share a type of request. Each refuses the fields that it would otherwise ignore.

func wrong(message string) error {
	return &peer.Refusal{Status: http.StatusBadRequest, Message: message}
}

// checkRecrawl reports what keeps the request from being a recrawl.
func checkRecrawl(r api.SweepRequest) error {
	switch _, err := r.Filter.Normal(); {
	case err != nil:
		return wrong(err.Error())
	case r.All && !r.Filter.Empty():
		return wrong(`give a filter or "all", not both`)
	case r.OlderThan < 0:
		return wrong(`"older_than" is an age, and cannot be negative`)
	}
	return nil
}

// checkDelete reports what keeps the request from being a deletion.
func checkDelete(r api.SweepRequest) error {
	switch {
	case r.OlderThan != 0:
		return wrong(`a deletion takes no "older_than": pick its pages with a filter`)
	case r.Filter.Empty() && !r.All:
		return wrong("give a filter, or say that all pages are to be deleted")
	}
	return checkRecrawl(r)
}

// checkLeave reports what keeps the request from being a leave.
func checkLeave(r api.MemberRequest) error {
	if r.All || r.Force {
		return wrong(`a leave takes only a "name"`)
	}
	return nil
}

// checkStop reports what keeps the request from being a stop.
func checkStop(r api.MemberRequest) error {
	if r.Force || r.All && r.Name != "" {
		return wrong(`a stop takes a "name" or "all", and nothing else`)
	}
	return nil
}

// checkRemove reports what keeps the request from being a removal.
func checkRemove(r api.MemberRequest) error {
	if r.All || r.Name == "" {
		return wrong("name the one member to remove")
	}
	return nil
}
