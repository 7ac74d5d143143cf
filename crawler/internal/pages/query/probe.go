package query

import (
	"encoding/json"
	"slices"
	"strconv"

	"crawler/crawler/api"
	"crawler/scheduler/weburl"
)

// probeBatch keeps a request within what a node accepts, even with the longest URLs.
const probeBatch = 500

// ask answers probes in their order: those of the slot that is being read here, and the others where they are kept.
func (s *scan) ask(probes []api.Probe, partial bool) (answers []api.Probed, err error) {
	answers = make([]api.Probed, len(probes))
	var foreign []int
	for i, p := range probes {
		if p.URL.Slot() != s.slot {
			foreign = append(foreign, i)
			continue
		}
		answers[i], err = s.answer(p)
		if err != nil {
			return nil, err
		}
	}
	for places := range slices.Chunk(foreign, probeBatch) {
		request := api.ScanRequest{Kind: api.Probes, Partial: partial}
		for _, i := range places {
			request.Probes = append(request.Probes, probes[i])
		}
		err := s.group.Scan(s.ctx, request, func(row api.Row) error {
			n, err := strconv.Atoi(row.Key)
			if !row.IsResult() || err != nil || n < 0 || n >= len(places) {
				return nil
			}
			return json.Unmarshal(row.Data, &answers[places[n]])
		})
		if err != nil {
			return nil, err
		}
	}
	return answers, s.interrupted() // a copy that was dropped meanwhile knows no URL
}

// listProbed answers the slot's probes. A row's key is the place of its probe in the request.
func (s *scan) listProbed() error {
	if s.probes == nil {
		s.probes = map[weburl.Slot][]int{}
		for i, p := range s.Probes {
			s.probes[p.URL.Slot()] = append(s.probes[p.URL.Slot()], i)
		}
	}
	after, err := strconv.Atoi(s.After[s.slot])
	if err != nil {
		after = -1
	}
	for _, i := range s.probes[s.slot] {
		if i <= after {
			continue
		}
		answer, err := s.answer(s.Probes[i])
		if err == nil {
			err = s.interrupted()
		}
		if err == nil {
			err = s.sendJSON(strconv.Itoa(i), answer)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *scan) answer(p api.Probe) (a api.Probed, err error) {
	if p.LinksTo == "" {
		return s.describe(p)
	}
	links, err := s.stillLinks(p.URL, p.LinksTo)
	a.Unlinked = !links
	return a, err
}
