package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"crawler/crawler/config"
	"crawler/storage/boltfile"
)

func versionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "version", Short: "Print the version", Example: "  crawler version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if asJSON {
				return printJSON(map[string]string{"version": config.Version, "storage_format": boltfile.Format, "go": runtime.Version(), "platform": platform})
			}
			_, err := fmt.Printf("crawler %s (storage format %s, %s, %s)\n", config.Version, boltfile.Format, runtime.Version(), platform)
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
