package cli

import (
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/node"
	"github.com/drydock/drydock/pkg/order"
)

func (a *app) gcCommand() *cobra.Command {
	var what node.Collection
	var olderThan string
	cmd := &cobra.Command{
		Use: "gc", Short: "Free disk space on this machine", Args: takes(0, 0),
		Long: "Free disk space on this machine: trim the caches to DRYDOCK_CACHE_SIZE, and remove what no run needs.\nRuns and their artifacts stay, unless --older-than says otherwise.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			var age order.Duration
			if err := age.UnmarshalText([]byte(olderThan)); olderThan != "" && err != nil {
				return input.Refuse("--older-than", "%v", err)
			}
			what.OlderThan = time.Duration(age)
			config, err := node.LoadConfig()
			if err != nil {
				return err
			}
			done, err := node.Collect(cmd.Context(), config, what)
			if err != nil {
				return err
			}
			if a.json {
				return a.out.json(done)
			}
			size := func(n int64) string { return humanize.IBytes(uint64(n)) }
			a.out.line("deleted %s; freed %s of snapshots, %s of sources, %s of images and %s of blobs",
				plural(int(done.Runs), "run"), size(done.SnapshotBytes), size(done.SourceBytes), size(done.ImageBytes), size(done.BlobBytes))
			return nil
		},
	}
	cmd.Flags().BoolVar(&what.AllCaches, "all", false, "empty the caches of all that is not in use")
	cmd.Flags().StringVar(&olderThan, "older-than", "", "also delete the runs that ended this long ago, like 30d")
	return a.jsonFlag(cmd)
}
