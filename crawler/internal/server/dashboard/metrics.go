package dashboard

import (
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/server/admin"
)

// metrics has a registry of its own, so that several nodes can share a process.
func metrics(c *admin.Controls) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{c}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// collector reads this node's figures when it is scraped. It asks no other node, so it answers during a partition too.
type collector struct{ *admin.Controls }

// Describe sends nothing, which tells the registry that the metrics are known only when collected.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	send := func(kind prometheus.ValueType, name, help string, value int64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("crawler_"+name, help, nil, labels), kind, float64(value))
	}
	counter := func(name, help string, value int64) { send(prometheus.CounterValue, name, help, value, nil) }
	gauge := func(name, help string, value int64) { send(prometheus.GaugeValue, name, help, value, nil) }
	flag := func(name, help string, on bool) { gauge(name, help, map[bool]int64{true: 1}[on]) }

	status, state, name := c.Own(), c.Ledger.State(), c.Group.Self().Name
	var self api.Member
	if i := slices.IndexFunc(status.Members, func(m api.Member) bool { return m.Name == name }); i >= 0 {
		self = status.Members[i]
	}
	send(prometheus.GaugeValue, "info", "The node's name, group and version.", 1, prometheus.Labels{"node": name, "group": c.Group.ID(), "version": config.Version})
	counter("responses_total", "Answers from sites since the node started.", self.Fetched)
	counter("response_bytes_total", "Bytes of those answers.", self.Received)
	counter("links_sent_total", "Links sent to other nodes.", self.LinksSent)
	counter("link_bytes_sent_total", "Bytes in which those links were sent.", self.LinkBytes)
	gauge("open_requests", "Requests to sites that are open now.", int64(self.Open))
	gauge("pages", "Stored pages in the slots that the node owns.", self.Pages)
	gauge("queued_urls", "Queued URLs in the slots that the node owns.", self.Queued)
	gauge("failed_urls", "Failed URLs in the slots that the node owns.", self.Failed)
	gauge("skipped_urls", "Skipped URLs in the slots that the node owns.", self.Skipped)
	for cause, urls := range status.Causes {
		send(prometheus.GaugeValue, "urls_by_cause", "URLs with an error or a reason to skip them, in the slots that the node owns.", urls, prometheus.Labels{"cause": cause})
	}
	gauge("owned_slots", "Slots that the node owns.", int64(self.Slots))
	gauge("held_slots", "Slots of which the node has a copy that is in sync.", int64(self.Copies))
	gauge("stored_bytes", "Bytes of all the node's copies.", self.Bytes)
	gauge("disk_free_bytes", "Free space on the node's disk.", self.DiskFree)
	flag("disk_fit", "Whether the node's disk has room and takes writes.", c.Monitor.Fit())
	flag("leased", "Whether the node holds a lease, without which it does not fetch.", c.Group.Leased())
	flag("coordinator", "Whether the node is the coordinator.", self.Coordinator)

	gauge("group_view", "The number of the latest view that the node knows.", int64(state.View.ID))
	gauge("group_members_up", "Members in that view.", int64(len(state.View.Members)))
	gauge("group_members_absent", "Members that have a seat and are stopped or down.", int64(len(state.View.Absent)))
	gauge("group_moving_slots", "Slots that are being copied or handed over.", int64(status.Moving))
	gauge("group_under_replicated_slots", "Slots that are short of copies.", int64(status.UnderReplicated))
	gauge("group_unavailable_slots", "Slots whose only current copy is on an absent member.", int64(status.Unavailable))
	flag("group_paused", "Whether the crawl is paused.", state.Paused)
	flag("group_done", "Whether the crawl is done.", state.Done)
}
