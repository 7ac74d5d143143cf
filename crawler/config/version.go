package config

import (
	"reflect"
	"strconv"

	"crawler/gcs/transport"
)

// GroupVersions are the versions of a group that this program knows. Max rises with any new
// command, crawl setting, field of the ledger or part of a record, and each of those is used
// only once the group's version has it. A setting says from which version on in its "since" tag.
var GroupVersions = transport.Versions{Min: 2, Max: 2}

func (d *declaration) since() int {
	version, _ := strconv.Atoi(reflect.TypeFor[Settings]().Field(d.index).Tag.Get("since")) // with no tag, it has always been there
	return version
}

// Needs gives the group version that the changes need, and a setting that needs it.
func (c Changes) Needs() (version int, setting string) {
	for _, name := range c.names() {
		if d := crawlSettings.named(name); d != nil && d.since() > version {
			version, setting = d.since(), name
		}
	}
	return version, setting
}

// KnownIn gives, by name, the settings that a group of the given version has.
func (s Settings) KnownIn(version int) map[string]any {
	known := map[string]any{}
	for _, d := range crawlSettings {
		if d.since() <= version {
			known[d.name] = d.field(&s).Interface()
		}
	}
	return known
}
