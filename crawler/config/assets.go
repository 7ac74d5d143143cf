package config

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Assets says from where the images, scripts and styles of pages are fetched.
type Assets string

// The values of Assets.
const (
	NoAssets       Assets = "off"
	AllAssets      Assets = "on"
	SameSiteAssets Assets = "same-site" // those on the page's own registrable domain
)

// Wanted reports whether any assets are fetched.
func (a Assets) Wanted() bool { return a == AllAssets || a == SameSiteAssets }

// UnmarshalJSON also reads the true and false of a group's state in format 1.
func (a *Assets) UnmarshalJSON(text []byte) error {
	var on bool
	if json.Unmarshal(text, &on) == nil {
		*a = Assets(formatSwitch(on))
		return nil
	}
	return json.Unmarshal(text, (*string)(a))
}

func cleanAssets(text string) (string, error) {
	if strings.EqualFold(text, string(SameSiteAssets)) {
		return string(SameSiteAssets), nil
	}
	on, err := ParseSwitch(text)
	if err != nil {
		return "", fmt.Errorf("%q is not a choice; write on, off or same-site", text)
	}
	return formatSwitch(on), nil
}
