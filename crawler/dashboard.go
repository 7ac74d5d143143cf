package crawler

// Dashboard is the link to the node's dashboard, with its key, or "" if it is off.
func (n *Node) Dashboard() string { return n.dashboardLink }

func (n *Node) serveDashboard() error { return nil }
