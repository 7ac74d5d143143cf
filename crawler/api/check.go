package api

import (
	"net/http"

	"crawler/crawler/internal/cluster/peer"
)

// Several calls share a type of request. Each refuses the fields that it would otherwise ignore.

func wrong(message string) error {
	return &peer.Refusal{Status: http.StatusBadRequest, Message: message}
}

// CheckRecrawl reports what keeps the request from being a recrawl.
func (r SweepRequest) CheckRecrawl() error {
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

// CheckDelete reports what keeps the request from being a deletion.
func (r SweepRequest) CheckDelete() error {
	switch {
	case r.OlderThan != 0:
		return wrong(`a deletion takes no "older_than": pick its pages with a filter`)
	case r.Filter.Empty() && !r.All:
		return wrong("give a filter, or say that all pages are to be deleted")
	}
	return r.CheckRecrawl()
}

// CheckLeave reports what keeps the request from being a leave.
func (r MemberRequest) CheckLeave() error {
	if r.All || r.Force {
		return wrong(`a leave takes only a "name"`)
	}
	return nil
}

// CheckStop reports what keeps the request from being a stop.
func (r MemberRequest) CheckStop() error {
	if r.Force || r.All && r.Name != "" {
		return wrong(`a stop takes a "name" or "all", and nothing else`)
	}
	return nil
}

// CheckRemove reports what keeps the request from being a removal.
func (r MemberRequest) CheckRemove() error {
	if r.All || r.Name == "" {
		return wrong("name the one member to remove")
	}
	return nil
}
