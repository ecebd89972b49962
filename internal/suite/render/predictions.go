package render

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/score"
)

// Predictions writes, for each runner and repeat, the file that SWE-bench's harness grades.
func Predictions(dir string, r score.Results, instances map[string]bool) error {
	for i, runner := range r.Runners {
		for repeat := range r.Repeat {
			err := atomicfile.Write(filepath.Join(dir, fmt.Sprintf("predictions.%s.%d.jsonl", runner, repeat+1)), 0o666, func(w io.Writer) error {
				for c, id := range r.Cases {
					if e := r.Row(c, i)[repeat]; instances[id] && e.Settled() {
						if err := predict(w, e); err != nil {
							return err
						}
					}
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func predict(w io.Writer, e score.Execution) error {
	patch, err := os.ReadFile(filepath.Join(e.Artifacts, run.PatchFile))
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(map[string]string{"instance_id": e.Case, "model_name_or_path": e.Runner, "model_patch": string(patch)})
}
