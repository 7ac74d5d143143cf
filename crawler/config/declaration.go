package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

var (
	crawlSettings = declare[Settings]()
	nodeSettings  = declare[Node]()
	allSettings   = slices.Concat(nodeSettings, crawlSettings)
)

// declaration is one setting, as the tags of its field describe it. Its methods
// take a pointer to the struct that has the field.
type declaration struct {
	name, help, initial, none string
	affects                   []string

	index    int
	kind     reflect.Kind
	form     form      // of a text, or of each entry of a list
	quantity *quantity // of a number; nil for others
	min, max string
}

type declarations []*declaration

func declare[T any]() declarations {
	var all declarations
	for field := range reflect.TypeFor[T]().Fields() {
		tag := field.Tag.Get
		d := &declaration{
			name: tag("json"), help: tag("help"), initial: tag("default"), none: tag("none"), min: tag("min"), max: tag("max"),
			index: field.Index[0], kind: field.Type.Kind(), form: forms[tag("form")], affects: strings.Split(tag("affects"), ","),
		}
		switch {
		case tag("choices") != "":
			d.form = choiceOf(strings.Split(tag("choices"), ","))
		case tag("form") == "size":
			d.quantity = &sizes
		case field.Type == reflect.TypeFor[time.Duration]():
			d.quantity = &durations
		case d.kind == reflect.Int || d.kind == reflect.Int64:
			d.quantity = &counts
		}
		all = append(all, d)
	}
	return all
}

func defaultsOf[T any](all declarations) T {
	var settings T
	for _, d := range all {
		if initial := cmp.Or(d.initial, d.none); initial != "" {
			if err := d.set(&settings, []string{initial}); err != nil {
				panic(fmt.Sprintf("the default of %s: %v", d.name, err))
			}
		}
	}
	return settings
}

func (all declarations) named(name string) *declaration {
	if i := slices.IndexFunc(all, func(d *declaration) bool { return d.name == name }); i >= 0 {
		return all[i]
	}
	return nil
}

// nearest gives the name that a user who wrote name most likely meant.
func (all declarations) nearest(name string) string {
	name = name[:min(len(name), 64)]
	distance := func(d *declaration) int {
		if strings.Contains(d.name, name) || strings.Contains(name, d.name) {
			return min(2, levenshtein.ComputeDistance(name, d.name)) // as "depth" for max-depth
		}
		return levenshtein.ComputeDistance(name, d.name)
	}
	return slices.MinFunc(all, func(a, b *declaration) int { return distance(a) - distance(b) }).name
}

func (d *declaration) field(owner any) reflect.Value {
	return reflect.ValueOf(owner).Elem().Field(d.index)
}

func (d *declaration) isList() bool { return d.kind == reflect.Slice }

// isSwitch reports whether the flag may stand alone, for "on".
func (d *declaration) isSwitch() bool { return d.kind == reflect.Bool || d.form.switches }

// clears reports whether text stands for no value.
func (d *declaration) clears(text string) bool {
	return d.none != "" && (text == "" || strings.EqualFold(text, d.none) || strings.EqualFold(text, "none"))
}

// set checks values and stores them in the setting's field.
func (d *declaration) set(owner any, values []string) error {
	field := d.field(owner)
	if d.isList() {
		list, err := d.parseList(values)
		field.Set(reflect.ValueOf(list))
		return err
	}
	if len(values) > 1 {
		return errors.New("give one value, not a list")
	}
	text := cmp.Or(values...)
	switch {
	case d.quantity != nil:
		n, err := d.parseNumber(strings.TrimSpace(text))
		field.SetInt(n)
		return err
	case d.kind == reflect.Bool:
		on, err := ParseSwitch(strings.TrimSpace(text))
		field.SetBool(on)
		return err
	default:
		text, err := d.parseText(text)
		field.SetString(text)
		return err
	}
}

// parseList never reuses values, so that settings share no memory with changes.
func (d *declaration) parseList(values []string) ([]string, error) {
	if d.form.commas {
		values = strings.Split(strings.Join(values, ","), ",")
	}
	var list []string
	for _, value := range values {
		if strings.TrimSpace(value) == "" {
			continue
		}
		entry, err := d.parseText(value)
		if err != nil {
			return nil, err
		}
		if entry != "" {
			list = append(list, entry)
		}
	}
	return list, nil
}

func (d *declaration) parseText(text string) (string, error) {
	if !d.form.verbatim {
		text = strings.TrimSpace(text)
	}
	switch {
	case d.clears(text):
		return "", nil
	case text == "":
		return "", errors.New("the value is empty; give one, or leave the setting out")
	case !utf8.ValidString(text) && !d.form.path:
		return "", errors.New("the text is not valid UTF-8; give it in that encoding")
	case strings.ContainsFunc(text, unicode.IsControl) && !d.form.contents:
		return "", errors.New(`the value has a line break or another control character; remove it, and in a TOML file put text with a \ in 'single quotes'`)
	case d.form.clean == nil:
		return text, nil
	}
	return d.form.clean(text)
}

// absent is the number that stands for no value: 0, unless 0 is a value in its own right.
func (d *declaration) absent() int64 {
	if d.min == "0" {
		return -1
	}
	return 0
}

func (d *declaration) parseNumber(text string) (int64, error) {
	if d.clears(text) {
		return d.absent(), nil
	}
	n, err := d.quantity.parse(text)
	if err != nil {
		return 0, fmt.Errorf("%q is not %s", text, d.quantity.example)
	}
	if d.none != "" && n == d.absent() {
		return n, nil
	}
	least := cmp.Or(d.min, "0")
	if limit, _ := d.quantity.parse(least); n < limit {
		return 0, fmt.Errorf("%s is too little; give at least %s", text, least)
	}
	if limit, _ := d.quantity.parse(d.max); d.max != "" && n > limit {
		return 0, fmt.Errorf("%s is too much; give at most %s", text, d.max)
	}
	return n, nil
}

// get gives the setting's values in canonical form, which set accepts.
func (d *declaration) get(owner any) []string {
	switch field := d.field(owner); {
	case d.isList():
		return append([]string{}, field.Interface().([]string)...)
	case d.kind == reflect.Bool:
		return []string{formatSwitch(field.Bool())}
	case d.quantity == nil:
		return []string{field.String()}
	case d.none != "" && field.Int() == d.absent():
		return []string{d.none}
	default:
		return []string{d.quantity.format(field.Int())}
	}
}

// shown gives the setting's values for people to read.
func (d *declaration) shown(owner any) string {
	values := d.get(owner)
	if cmp.Or(values...) == "" {
		return cmp.Or(d.none, "none")
	}
	if d.form.mask != nil {
		for i, value := range values {
			values[i] = d.form.mask(value)
		}
	}
	return strings.Join(values, ", ")
}

// placeholder stands for the value in help.
func (d *declaration) placeholder() string {
	if d.quantity != nil {
		return d.quantity.placeholder
	}
	return d.form.placeholder
}
