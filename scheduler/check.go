package scheduler

import (
	"fmt"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

// CauseChecked marks a URL outside the scope that has answered a check of its link with no error. Nothing of it is stored.
const CauseChecked = "checked"

// The detail of CauseChecked is all that is kept of the answer.
const checkedForm, redirectForm = "answered with status %d", ", redirecting to %s"

// Checked is the answer that a URL gave to the check of its link, if it gave one that is no error.
func Checked(e *storage.Entry) (status int, redirect weburl.URL, checked bool) {
	if e.Cause == CauseChecked {
		_, _ = fmt.Sscanf(e.Detail, checkedForm+redirectForm, &status, &redirect) // most have no redirect
	}
	return status, redirect, e.Cause == CauseChecked
}

// noteCheck gives an entry the result of a task that Checks.
func (d *draft) noteCheck(e *storage.Entry, r *Result) {
	e.Flags &^= storage.Redirects
	switch {
	case !d.slot.policy.Checks(&e.Link): // it has come into the scope meanwhile, or the checks were turned off
		d.judge(*e)
		*e = d.entry(e.URL)
	case r.Status >= 400:
		e.State = storage.Failed
		e.Cause, e.Detail = r.cause()
	default:
		e.State, e.Cause, e.Detail = storage.Skipped, CauseChecked, fmt.Sprintf(checkedForm, r.Status)
		if r.Redirect != "" {
			e.Flags, e.Detail = e.Flags|storage.Redirects, e.Detail+fmt.Sprintf(redirectForm, r.Redirect)
		}
	}
}
