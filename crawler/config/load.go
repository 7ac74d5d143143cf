package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// Loaded is what the user asked for.
type Loaded struct {
	Node    Node            // defaults, where nothing was given
	Changes Changes         // valid crawl settings
	Given   map[string]bool // the names of the settings that any source gave
}

// given is what one source says about one setting.
type given struct {
	values []string
	where  string // names the source in errors
	folder string // relative paths start here
}

// Load reads the parsed flags of StartFlags, SetFlags or AddFlags, the variables in
// environ and the config file. For each setting, the first of those that gives
// it wins, with its whole list. For `set` and `add` it reads no variables, and
// passes over the file's settings that have no flag.
func Load(flags *pflag.FlagSet, environ []string) (Loaded, error) {
	command := flags.Lookup(configFlag).Value.(*command)
	if !command.starting {
		environ = nil
	}
	if err := checkArguments(flags); err != nil {
		return Loaded{}, err
	}
	sources, err := readFile(cmp.Or(command.file, lookUp(environ, Variable(configFlag))))
	if err != nil {
		return Loaded{}, err
	}
	loaded := Loaded{Node: DefaultNode(), Changes: Changes{}, Given: map[string]bool{}}
	for _, d := range command.accepted {
		source, found := sources[d.name]
		if flag := flags.Lookup(d.name); flag.Changed {
			source = given{values: flag.Value.(*typed).values, where: "--" + d.name}
		} else if value := lookUp(environ, Variable(d.name)); value != "" {
			source = given{values: strings.FieldsFunc(value, isLineBreak), where: Variable(d.name)}
		} else if !found {
			continue
		}
		if err := loaded.take(d, source); err != nil {
			return Loaded{}, fmt.Errorf("%s: %w", source.where, err)
		}
	}
	if _, err := Defaults().With(loaded.Changes); err != nil {
		return Loaded{}, err
	}
	return loaded, nil
}

func (l *Loaded) take(d *declaration, source given) error {
	values, err := d.locate(source)
	if err != nil {
		return err
	}
	var crawl Settings
	owner := d.owner(&l.Node, &crawl)
	if err := d.set(owner, values); err != nil {
		return err
	}
	if owner == &crawl {
		l.Changes[d.name] = d.get(owner)
	}
	l.Given[d.name] = true
	return nil
}

// locate resolves the paths among a source's values, and reads the files whose text is the setting.
func (d *declaration) locate(source given) (values []string, err error) {
	values = slices.Clone(source.values)
	for i, value := range values {
		if !d.form.path && !d.form.contents || d.clears(value) {
			continue
		}
		values[i], err = resolvePath(source.folder, value)
		if err == nil && d.form.contents {
			values[i], err = readText(values[i])
		}
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

func resolvePath(folder, path string) (string, error) {
	// No shell expands ~ in a file, or after --flag=.
	if rest, found := strings.CutPrefix(path, "~/"); found {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	if folder == "" || path == "" || path == "-" || filepath.IsAbs(path) || strings.Contains(path, "://") {
		return path, nil
	}
	return filepath.Join(folder, path), nil
}

// checkArguments catches "--sitemaps off", which would turn sitemaps on and crawl a host named off.
func checkArguments(flags *pflag.FlagSet) (err error) {
	for _, argument := range flags.Args() {
		if _, notValue := cleanAssets(argument); notValue != nil {
			continue
		}
		flags.Visit(func(flag *pflag.Flag) {
			if t, ours := flag.Value.(*typed); ours && t.declaration.isSwitch() && t.String() == flag.NoOptDefVal {
				err = fmt.Errorf("%q stands by itself; a switch takes its value after =, as in --%s=%[1]s", argument, flag.Name)
			}
		})
	}
	return err
}

// Variable names the environment variable that stands for a flag.
func Variable(name string) string {
	return "CRAWLER_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// lookUp gives a variable's value. Of several, the last counts, as in os/exec.
func lookUp(environ []string, name string) string {
	for _, entry := range slices.Backward(environ) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

func isLineBreak(r rune) bool { return r == '\n' || r == '\r' }
