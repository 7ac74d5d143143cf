package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileSize bounds the files that are read whole, some of which go to every member.
const maxFileSize = 1 << 20

// readText reads a file in UTF-8, or in what its byte-order mark says.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if len(text) > maxFileSize {
		return "", fmt.Errorf("%s is larger than %s; check that it is the right file, or shorten it", path, formatSize(maxFileSize))
	}
	return string(text), err
}

// readFile gives the settings in a config file by name. The path "" has none.
func readFile(path string) (map[string]given, error) {
	if path == "" {
		return nil, nil
	}
	path, err := resolvePath("", path)
	if err != nil {
		return nil, err
	}
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the config file: %w", err)
	}
	var values map[string]any
	if err := toml.Unmarshal([]byte(text), &values); err != nil {
		return nil, syntaxError(path, err)
	}
	sources := make(map[string]given)
	for _, key := range keysOf(text) {
		line, _ := key.Position()
		where, spelled := fmt.Sprintf("%s line %d", path, line), key.Key()[0]
		name := strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(spelled, "--")), "_", "-")
		if _, isTable := values[spelled].(map[string]any); isTable {
			return nil, fmt.Errorf("%s: %q starts a table, and a config file has none; write each setting at the top level, as NAME = VALUE", where, spelled)
		}
		if allSettings.named(name) == nil {
			return nil, fmt.Errorf("%s: there is no setting %q; did you mean %q?", where, spelled, allSettings.nearest(name))
		}
		if _, twice := sources[name]; twice {
			return nil, fmt.Errorf("%s: %s is set twice; remove one", where, name)
		}
		texts, err := textsOf(values[spelled])
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", where, name, err)
		}
		sources[name] = given{values: texts, where: where + ": " + name, folder: filepath.Dir(path)}
	}
	return sources, nil
}

// keysOf gives the keys of a valid document in order, with their lines. The
// library tells positions only of keys that it cannot place, so it gets no place for any.
func keysOf(text string) []toml.DecodeError {
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&struct{}{})
	if missing, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		return missing.Errors
	}
	return nil
}

func syntaxError(path string, err error) error {
	if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := wrong.Position()
		path = fmt.Sprintf("%s line %d", path, line)
	}
	return fmt.Errorf(`%s is not valid TOML (%+q); write each setting once, as NAME = 'VALUE', and save the file as UTF-8`, path, strings.TrimPrefix(err.Error(), "toml: "))
}

// textsOf gives a TOML value as it would be typed after a flag.
func textsOf(value any) ([]string, error) {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	texts := make([]string, len(list))
	for i, entry := range list {
		switch entry := entry.(type) {
		case string, int64, bool:
			texts[i] = fmt.Sprint(entry)
		case float64:
			texts[i] = strconv.FormatFloat(entry, 'f', -1, 64)
		default:
			return nil, errors.New("write text in quotes, a number, true, false, or a list of those")
		}
	}
	return texts, nil
}
