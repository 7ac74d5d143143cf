package crawler

import (
	"fmt"
	"net"
	"net/url"

	"crawler/crawler/config"
	"crawler/crawler/dashboard"
	"crawler/crawler/peer"
	"crawler/crawler/port"
)

// Dashboard is the link to the node's dashboard, with its key, or "" if it is off.
func (n *Node) Dashboard() string { return n.dashboardLink }

func (n *Node) serveDashboard() error {
	address, lastAddress := n.options.Dashboard, ""
	if last, err := url.Parse(n.note.Dashboard); err == nil {
		lastAddress = last.Host
	}
	if n.note.Dashboard = ""; address == "off" || address == "" {
		return nil
	}
	listener, err := port.Listen(port.TCP, address, address == config.DefaultNode().Dashboard, lastAddress)
	if err != nil {
		return fmt.Errorf("cannot serve the dashboard on %s (%w): choose another address with --dashboard, or give it \"off\"", address, err)
	}
	name, _, _ := net.SplitHostPort(address)
	key := dashboard.Key(n.options.Token, n.group.ID())
	handler := dashboard.New(n.ctx, dashboard.Options{Controls: n.controls, Begun: n.ready, Key: key, Name: name, Pprof: n.options.Pprof})
	n.servers = append(n.servers, peer.Serve(listener, handler, n.log))
	n.dashboardLink = dashboard.Link(port.Local(listener.Addr()), key)
	n.note.Dashboard = n.dashboardLink
	return nil
}
