package query

import "crawler/crawler/api"

func (s *scan) hosts() error {
	after, only := s.After[s.slot], s.filter.Range().Host
	for row := range s.store.Hosts(s.slot, after) {
		if row.Name == after || only != "" && row.Name != only {
			continue
		}
		h := s.store.Lookup(s.slot).Host(row.Name)
		host := api.Host{Host: row.Name, Counts: api.Counts(row.Counts), Delay: h.Delay.Seconds(), Backoff: h.Backoff.Seconds(), Failures: h.Failures, Cause: h.Cause}
		if row.Queued > 0 {
			host.NextAt = s.date(h.ReadyAt)
		}
		if err := s.sendJSON(row.Name, host); err != nil {
			return err
		}
	}
	return nil
}
