package config

// Node holds the settings that belong to one node.
type Node struct {
	Data      string   `json:"data" form:"folder" default:"./crawl-data" help:"the node's folder; with --join, the first free one of crawl-data, crawl-data-2 and so on"`
	Name      string   `json:"name" form:"name" none:"auto" help:"the node's name in status, leave and remove; auto is the host name, made unique"`
	Listen    string   `json:"listen" form:"listen" default:":7447" help:"where to listen for other nodes and commands; if the default is taken, the next free port"`
	Advertise string   `json:"advertise" form:"member" none:"auto" help:"where other nodes reach this one; auto is the address by which it reached its peer"`
	Join      []string `json:"join" form:"member" help:"join the group of these members, comma-separated; any one will do"`
	Seeds     []string `json:"seeds" form:"list" help:"a file of seeds, or - for standard input; repeatable"`
	Blocklist string   `json:"blocklist" form:"list" none:"none" help:"a file of hosts and URL prefixes that the group never fetches"`
	TokenFile string   `json:"token-file" form:"file" none:"auto" help:"a file with the group's token; auto looks in the data folder, then in the user's config folder"`
	UntilDone bool     `json:"until-done" help:"exit when the group's crawl is done and all copies are in sync"`
	Park      bool     `json:"park" help:"when the node has stopped, left or finished, idle until a signal instead of exiting; for supervisors that restart whatever exits"`
	Workers   int      `json:"workers" default:"256" min:"1" max:"1000000" help:"how many requests this node works on at once; those that wait for a silent host do not count"`
	Browser   string   `json:"browser" form:"program" none:"auto" help:"the Chromium or Chrome that --render runs; auto finds one that is installed"`
	Dashboard string   `json:"dashboard" form:"dashboard" default:"127.0.0.1:7448" help:"where to serve the dashboard, or off; if the default is taken, the next free port"`
	LogFormat string   `json:"log-format" default:"text" choices:"text,json" help:"the form of log lines: text or json"`
	Verbose   bool     `json:"verbose" help:"log a line for each URL that this node fetches or skips"`
	Pprof     bool     `json:"pprof" help:"serve Go's profiles under /debug/pprof/"`
	MinFree   int64    `json:"min-free" form:"size" default:"256MiB" none:"none" help:"pause this node while its disk has less free space than this"`
}

// DefaultNode gives the settings of a node for which the user chose none.
func DefaultNode() Node { return defaultsOf[Node](nodeSettings) }
