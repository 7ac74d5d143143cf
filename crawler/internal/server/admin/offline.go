package admin

import (
	"crawler/crawler/api"
	"crawler/crawler/internal/pages/query"
	"crawler/gcs"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Offline is the status of a group whose nodes are stopped.
func Offline(f *query.Folders) api.Status {
	readings := map[gcs.NodeID]reading{}
	lacking := 0
	for slot := range weburl.AllSlots().All() {
		id, store := f.Reader(slot, true)
		if id == 0 {
			lacking++
			continue
		}
		r, summary := readings[id], store.Summary(slot)
		if r.Report.Outcomes == nil {
			r.Report.Outcomes = storage.Outcomes{}
		}
		r.Report.Add(summary.Counts)
		r.Report.Unrendered += summary.Unrendered
		r.Report.OwnedBytes += summary.Bytes
		store.AddOutcomes(slot, r.Report.Outcomes)
		readings[id] = r
	}
	for id, held := range f.HeldBytes() {
		r := readings[id]
		r.Report.HeldBytes = held
		readings[id] = r
	}
	s := describe(f.State, readings, false)
	s.Group, s.Moving, s.Unavailable, s.UnderReplicated = f.Group, 0, lacking, shortOfCopies(f.State, func(gcs.NodeID) bool { return true })
	s.Uncounted = lacking
	s.Notes = []string{"no node of these folders is running: `crawler start` resumes"}
	if err := f.Complete(weburl.AllSlots()); err != nil {
		s.Notes = append(s.Notes, err.Error())
	}
	for i := range s.Members {
		s.Members[i].State, s.Members[i].Reason, s.Members[i].Coordinator = string(gcs.Stopped), "", false
	}
	if s.State == api.Crawling {
		s.State = api.Waiting
	}
	return s
}
