// Crawler is a distributed web crawler in one binary. See `crawler --help`.
package main

import (
	"os"

	"crawler/crawler/cli"
)

func main() {
	os.Exit(cli.Main())
}
