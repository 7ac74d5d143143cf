package config

import (
	"fmt"
	"strings"
)

// Render says which pages go through a browser.
type Render string

// The values of Render.
const (
	RenderNone   Render = "off"
	RenderNeeded Render = "on" // those that need their scripts
	RenderAll    Render = "all"
)

// Wanted reports whether any page is rendered.
func (r Render) Wanted() bool { return r == RenderNeeded || r == RenderAll }

func cleanRender(text string) (string, error) {
	if strings.EqualFold(text, string(RenderAll)) {
		return string(RenderAll), nil
	}
	on, err := ParseSwitch(text)
	if err != nil {
		return "", fmt.Errorf("%q is not a choice; write on, off or all", text)
	}
	return formatSwitch(on), nil
}
