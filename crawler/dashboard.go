package crawler

import (
	"fmt"
	"net"
	"net/url"

	"crawler/crawler/config"
	"crawler/crawler/internal/host/port"
	"crawler/crawler/internal/peer"
	"crawler/crawler/internal/server/dashboard"
)

// Dashboard is the link to the node's dashboard, with its key, or "" if it is off.
func (n *Node) Dashboard() string { return n.note.Dashboard }

// listenForDashboard comes before a join, so that a taken port leaves no member that never served.
func (n *Node) listenForDashboard() (err error) {
	address, lastAddress := n.options.Dashboard, ""
	if last, err := url.Parse(n.note.Dashboard); err == nil {
		lastAddress = last.Host
	}
	n.note.Dashboard = ""
	if address == "off" || address == "" {
		return nil
	}
	n.dashboardPort, err = port.Listen(port.TCP, address, address == config.DefaultNode().Dashboard, lastAddress)
	if err != nil {
		return fmt.Errorf("cannot serve the dashboard on %s (%w): choose another address with --dashboard, or give it \"off\"", address, err)
	}
	return nil
}

func (n *Node) serveDashboard() {
	name, _, _ := net.SplitHostPort(n.options.Dashboard)
	key := dashboard.Key(n.options.Token, n.group.ID())
	handler := dashboard.New(n.ctx, dashboard.Options{Controls: n.controls, Begun: n.ready, Key: key, Name: name, Pprof: n.options.Pprof})
	n.servers = append(n.servers, peer.Serve(n.dashboardPort, handler, n.log))
	n.note.Dashboard = dashboard.Link(port.Local(n.dashboardPort.Addr()), key)
}
