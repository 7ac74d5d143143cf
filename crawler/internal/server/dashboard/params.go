package dashboard

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/content/filter"
	"crawler/crawler/internal/pages/query"
)

// call is a read, as a URL's query describes it.
type call struct {
	api.ScanRequest
	limit   uint64 // of rows; 0 is none
	paged   bool   // a list that is cut at the limit ends with a cursor
	detail  bool
	asText  bool
	asShown bool // a rendered page's DOM stands for its body
	search  api.SearchRequest
}

// cursorOf says how far a list has come. It is short, as each node is inside only one slot at a time.
func cursorOf(r api.ScanRequest) string {
	text, _ := json.Marshal(api.ScanRequest{After: r.After, Done: r.Done}) // only numbers and strings
	return base64.RawURLEncoding.EncodeToString(text)
}

// parseCall reads a query that may have the named parameters, and no others: a misspelt filter must not pick everything.
func parseCall(kind api.Kind, rawQuery string, names []string) (*call, error) {
	c := &call{ScanRequest: api.ScanRequest{Kind: kind}}
	if kind == api.Grep {
		c.Grep = new(api.GrepOptions)
	}
	if kind == api.Links {
		c.Links = new(api.LinkOptions)
	}
	err := c.setAll(rawQuery, names)
	if err == nil && slices.Contains(names, "url") && c.URLs == nil {
		err = errors.New("name the page with the parameter url")
	}
	if err == nil {
		c.Filter, err = c.Filter.Normal()
	}
	if err == nil && kind != "" {
		err = query.Validate(c.ScanRequest)
	}
	if err != nil {
		return nil, refusal(http.StatusBadRequest, strings.TrimPrefix(err.Error(), "--"))
	}
	return c, nil
}

func (c *call) setAll(rawQuery string, names []string) error {
	given, err := url.ParseQuery(rawQuery)
	if err != nil {
		return fmt.Errorf("cannot read the query (%w): percent-encode its values, as curl's --data-urlencode does", err)
	}
	for name, values := range given {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no parameter %q here: this call takes %s", name, strings.Join(names, ", "))
		}
		if len(values) > 1 && !slices.Contains([]string{"status", "type", "cause", "include", "exclude"}, name) {
			return fmt.Errorf("the parameter %s takes one value, and has %d: make a call for each", name, len(values))
		}
		for _, value := range values {
			if err := c.set(name, value); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}

func (c *call) set(name, value string) (err error) {
	list := strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
	switch name {
	case "url":
		c.URLs, err = query.Spellings(value)
	case "host":
		c.Filter.Host = value
	case "prefix":
		c.Filter.Prefix = value
	case "status":
		c.Filter.Status = append(c.Filter.Status, list...)
	case "type":
		c.Filter.Types = append(c.Filter.Types, list...)
	case "include":
		c.Filter.Include = append(c.Filter.Include, value)
	case "exclude":
		c.Filter.Exclude = append(c.Filter.Exclude, value)
	case "indexable":
		c.Filter.Indexable, err = parseSwitch(value)
	case "every_version":
		c.EveryVersion, err = parseSwitch(value)
	case "from":
		if c.Links != nil {
			c.URLs, err = query.Spellings(value)
		} else {
			c.From, err = filter.ParseTime(value, time.Now())
		}
	case "broken":
		c.Links.Broken, err = parseSwitch(value)
	case "cause":
		c.Causes = append(c.Causes, list...)
	case "since":
		c.Filter.Since, err = filter.ParseTime(value, time.Now())
	case "changed_since":
		c.Filter.ChangedSince, err = filter.ParseTime(value, time.Now())
	case "at", "to":
		if c.Links != nil {
			c.Links.To, err = query.Spellings(value)
		} else {
			c.At, err = filter.ParseTime(value, time.Now())
		}
	case "pattern":
		c.Grep.Pattern = value
	case "ignore_case":
		c.Grep.IgnoreCase, err = parseSwitch(value)
	case "from_start":
		c.FromStart, err = parseSwitch(value)
	case "partial":
		c.Partial, err = parseSwitch(value)
	case "detail":
		c.detail, err = parseSwitch(value)
	case "rendered":
		c.asShown, err = parseSwitch(value)
	case "text":
		c.asText, err = parseSwitch(value)
	case "limit":
		c.limit, err = strconv.ParseUint(value, 10, 64)
		if err != nil {
			return errors.New("give a number of rows, such as 100")
		}
	case "q":
		c.search.Query = value
	case "lag":
		c.search.Lag, err = config.ParseDuration(value)
	case "wait":
		c.search.Wait, err = config.ParseDuration(value)
	case "unlogged":
		c.search.Unlogged, err = parseSwitch(value)
	case "offset":
		c.search.Offset, err = strconv.Atoi(value)
		if err != nil {
			return errors.New("give a number of results, such as 10")
		}
	case "cursor":
		return c.resume(value)
	}
	return err
}

// parseSwitch takes a parameter with no value for true.
func parseSwitch(value string) (bool, error) {
	return config.ParseSwitch(cmp.Or(value, "on"))
}

func (c *call) resume(text string) error {
	c.paged = true
	if text == "" {
		return nil
	}
	var from api.ScanRequest
	if plain, err := base64.RawURLEncoding.DecodeString(text); err != nil || json.Unmarshal(plain, &from) != nil {
		return errors.New("give the one that ended the last answer, or an empty one to begin")
	}
	c.After, c.Done = from.After, from.Done
	return nil
}
