package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/workspace"
)

func (a *app) historyCommands() []*cobra.Command {
	var limit int
	log := a.onWorkspace("log W", "List who changed what, newest first; with --session, only that session's turns", 0, 0, func(ctx context.Context, w client.Workspace, _ []string) error {
		commits, err := w.Log(ctx, "", a.session, limit)
		return printList(a, commits, err, "COMMIT WHEN AGENT SESSION FILES TURN", func(c workspace.Commit) []string {
			for _, other := range c.Others {
				c.Agent, c.Session = c.Agent+" or "+other.Agent, c.Session+","+other.Session
			}
			if c.Unfinished {
				c.Subject = "(unfinished) " + c.Subject
			}
			if c.Shared {
				c.Subject = "(shared) " + c.Subject
			}
			return []string{c.ID[:12], when(c.Time), c.Agent, c.Session, fmt.Sprint(c.FileCount), c.Subject}
		})
	})
	log.Flags().IntVarP(&limit, "limit", "n", 100, "how many")
	diff := a.onWorkspace("diff W [[FROM] COMMIT]", "Print the patch of a commit (default: the last), or between two", 0, 2, func(ctx context.Context, w client.Workspace, commits []string) error {
		commits = append(make([]string, 2-len(commits)), commits...)
		patch, err := w.Diff(ctx, commits[0], commits[1])
		if err != nil {
			return err
		}
		defer patch.Close()
		return a.printPatch(patch, nil)
	})
	restore := a.onWorkspace("restore W COMMIT", "Go back to a commit's files, by a new commit", 1, 1, func(ctx context.Context, w client.Workspace, rest []string) error {
		written, err := w.Restore(ctx, rest[0])
		switch {
		case err != nil || a.json:
			return a.jsonIf(err, written)
		case written.Commit == "":
			a.out.line("the files are already as they were then")
		default:
			a.out.line("restored, as %.12s", written.Commit)
		}
		return nil
	})
	return []*cobra.Command{a.jsonFlag(log), diff, a.jsonFlag(restore)}
}
