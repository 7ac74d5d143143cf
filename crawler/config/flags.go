package config

import (
	"strings"

	"github.com/spf13/pflag"
)

const configFlag = "config"

// StartFlags adds the flags of `start`: --config and every setting.
func StartFlags(flags *pflag.FlagSet) { addFlags(flags, allSettings, true) }

// SetFlags adds the flags of `set`: --config, --blocklist and the crawl settings.
func SetFlags(flags *pflag.FlagSet) {
	addFlags(flags, append(declarations{nodeSettings.named("blocklist")}, crawlSettings...), false)
}

// AddFlags adds the flags by which `add` takes credentials, and --config.
func AddFlags(flags *pflag.FlagSet) {
	header, login := *crawlSettings.named("header"), *crawlSettings.named("basic-auth")
	header.help, login.help = "a header to send to the origins of these seeds; repeatable", "a login to send to the origins of these seeds"
	addFlags(flags, declarations{&header, &login}, false)
}

// Choices gives the words that a flag takes, if it is a setting's and they are few.
func Choices(flag *pflag.Flag) []string {
	if t, ours := flag.Value.(*typed); ours {
		return t.declaration.form.choices
	}
	return nil
}

func addFlags(flags *pflag.FlagSet, accepted declarations, starting bool) {
	flags.SortFlags = false // settings that belong together are declared together
	flags.Var(&command{accepted: accepted, starting: starting}, configFlag, "read settings from this TOML file, whose keys are named as the flags")
	node, crawl := DefaultNode(), Defaults()
	for _, d := range accepted {
		flag := flags.VarPF(&typed{declaration: d}, d.name, "", d.help)
		if d.isSwitch() {
			flag.NoOptDefVal = "true"
		}
		if !starting {
			continue // what `set` is not given stays as it is
		}
		shown := d.shown(d.owner(&node, &crawl))
		if shown != "none" && shown != "off" {
			flag.DefValue = strings.ReplaceAll(shown, ", ", ",")
		}
	}
}

// owner picks the struct that has the setting's field.
func (d *declaration) owner(node *Node, crawl *Settings) any {
	if nodeSettings.named(d.name) != nil {
		return node
	}
	return crawl
}

// command is the value of --config. It also tells Load which command the flags are for.
type command struct {
	accepted declarations
	starting bool
	file     string
}

func (c *command) Set(file string) error { c.file = file; return nil }
func (c *command) String() string        { return c.file }
func (c *command) Type() string          { return "FILE" }

// typed is the value of a setting's flag. It leaves checks to Load, because
// pflag would print a rejected value, secret or not.
type typed struct {
	declaration *declaration
	values      []string
}

func (t *typed) Set(value string) error {
	if !t.declaration.isList() {
		t.values = nil
	}
	t.values = append(t.values, value)
	return nil
}

func (t *typed) String() string { return strings.Join(t.values, ",") }

func (t *typed) Type() string {
	if t.declaration.isSwitch() {
		return "bool" // pflag's sign for a flag that needs no value
	}
	return t.declaration.placeholder()
}
