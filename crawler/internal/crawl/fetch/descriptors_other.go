//go:build !unix

package fetch

// descriptorLimit is the number of outgoing ports that Windows has by default.
// It sets no limit on handles that a crawl could reach sooner.
func descriptorLimit() int { return 16384 }
