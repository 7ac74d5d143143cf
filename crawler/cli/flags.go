package cli

import (
	"time"

	"github.com/spf13/cobra"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/content/filter"
)

type durationFlag struct{ value *time.Duration }

func (durationFlag) Type() string   { return "duration" }
func (durationFlag) String() string { return "" }

func (f durationFlag) Set(text string) (err error) {
	*f.value, err = config.ParseDuration(text)
	return err
}

type sizeFlag struct{ value *int64 }

func (sizeFlag) Type() string   { return "size" }
func (sizeFlag) String() string { return "" }

func (f sizeFlag) Set(text string) (err error) {
	*f.value, err = config.ParseSize(text)
	return err
}

type timeFlag struct{ value *time.Time }

func (timeFlag) Type() string   { return "time" }
func (timeFlag) String() string { return "" }

func (f timeFlag) Set(text string) (err error) {
	*f.value, err = filter.ParseTime(text, time.Now())
	return err
}

// before runs check ahead of a command, and makes its error one of usage.
func before(cmd *cobra.Command, check func() error) {
	earlier := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if err := check(); err != nil {
			return usageError{err}
		}
		if earlier != nil {
			return earlier(cmd, args)
		}
		return nil
	}
}

// hostFlag also has the whole filter checked, before the command runs.
func hostFlag(cmd *cobra.Command, f *api.Filter) {
	cmd.Flags().StringVar(&f.Host, "host", "", "only this host")
	before(cmd, func() (err error) { *f, err = f.Normal(); return err })
}

func urlFilterFlags(cmd *cobra.Command, f *api.Filter) {
	hostFlag(cmd, f)
	cmd.Flags().StringVar(&f.Prefix, "prefix", "", "only URLs that start with this")
	cmd.Flags().StringArrayVar(&f.Include, "include", nil, "only URLs that match one of these regular expressions; repeatable")
	cmd.Flags().StringArrayVar(&f.Exclude, "exclude", nil, "no URLs that match this regular expression, even if included; repeatable")
}

func filterFlags(cmd *cobra.Command, f *api.Filter) {
	urlFilterFlags(cmd, f)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.Status, "status", nil, "only these statuses, such as 200 or 4xx")
	flags.StringSliceVar(&f.Types, "type", nil, "only these media types, such as text/html, pdf or image/*")
	flags.Var(timeFlag{&f.Since}, "since", "only what was visited since a time, such as 2027-01-31 or 2027-01-31T09:30:00Z, or an age, such as 2h or 7d")
	flags.Var(timeFlag{&f.ChangedSince}, "changed-since", "only what was new or had changed its content since then")
	flags.BoolVar(&f.Indexable, "indexable", false, "only 2xx pages that do not say noindex, and name no other page as their canonical")
}
