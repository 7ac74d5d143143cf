// Package e2e holds no code. Its tests run whole nodes against small, messy
// sites, in memory and on a simulated clock, and check what docs/crawling.md says.
package e2e
