package job

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/build/devcontainer"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// hasDevcontainer ends a build as namesTemplate does, and is noted like it.
type hasDevcontainer struct{ devcontainer.Environment }

func (h *hasDevcontainer) Error() string { return "the repository has " + h.File }

// takesDevcontainer reports whether the image is left to the repository. It never chooses where a registry's password goes,
// and a stranger's chooses nothing: it could name a private image, or build with the engine's network.
func (j *Job) takesDevcontainer() bool {
	s := j.Order.Sandbox
	return j.InContainer() && j.takesTemplate() && !j.Untrusted && s.Image+s.Dockerfile+s.RegistrySecret == ""
}

// buildsForRepository needs consent even in a user's own command, since the user did not write that Dockerfile.
func (j *Job) buildsForRepository() bool {
	return j.Placed.Type() == order.Docker && j.Placed.Resolved.AllowBuilds
}

// findDevcontainer returns a *hasDevcontainer if a new checkout has one that can be used.
func (j *Job) findDevcontainer(s *snapshot.Snapshot) error {
	root, err := os.OpenRoot(s.Workspace())
	if err != nil {
		return err
	}
	defer root.Close()
	found, err := devcontainer.Read(root.FS(), j.buildsForRepository())
	if _, unusable := errors.AsType[devcontainer.Unusable](err); unusable {
		j.Log.Printf("ignored: %v", err)
		return nil
	} else if err != nil {
		return run.Abort(run.ReasonSetup, "%v; mend it, or name a sandbox.image in the order", err)
	} else if found == nil {
		return nil
	}
	// As setup and not init commands, they run again when the agent changes a manifest.
	t := &found.Template
	if s.Defaults.Setup != nil {
		t.Setup = nil
	} else if t.Setup != nil {
		t.Setup = slices.Concat(t.Setup, s.Detected.Setup)
	}
	return &hasDevcontainer{*found}
}

// prepareDevcontainer is prepareAsPlaced, in the source's own container if it has one.
func (j *Job) prepareDevcontainer(ctx context.Context, resolved source.Resolved, sourceKey string) (*snapshot.Snapshot, error) {
	// A snapshot under this key shows that there is none, which one for an order that named the same image does not.
	looked := digest.Of(j.Project, sourceKey, j.buildsForRepository())
	note, found := "devcontainers/"+looked, &hasDevcontainer{}
	noted, err := j.Blobs.Open(ctx, note)
	if err == nil {
		err = errors.Join(json.NewDecoder(noted).Decode(found), noted.Close())
	} else if errors.Is(err, blob.ErrNotFound) {
		snap, built := j.prepareAsPlaced(ctx, resolved, looked)
		if !errors.As(built, &found) {
			return snap, built
		}
		data, encodeErr := json.Marshal(found)
		err = encodeErr
		if err == nil {
			err = j.Blobs.Put(ctx, note, bytes.NewReader(data))
		}
	}
	if err != nil {
		return nil, err
	}
	if err := j.keepOwnVariables(&found.Environment); err != nil {
		return nil, err
	}
	j.Log.Printf("the environment is that of %s; for another, name a sandbox.image or a template", found.File)
	if len(found.Ignored) > 0 {
		j.Log.Printf("ignored: %s: %s", found.File, strings.Join(found.Ignored, ", "))
	}
	j.Prepared.Template = &found.Template
	if err := j.underlayTemplate(); err != nil {
		return nil, err
	}
	if err := j.place(ctx); err != nil {
		return nil, err
	}
	return j.prepareAsPlaced(ctx, resolved, sourceKey)
}

// keepOwnVariables takes out the variables that would replace the order's secrets, or a box's trust in its proxy.
func (j *Job) keepOwnVariables(e *devcontainer.Environment) error {
	authority, err := j.Authority()
	if err != nil {
		return err
	}
	_, own, err := authority.Trust(sandbox.Control)
	secrets, _ := j.secretAccess(true)
	for _, variable := range slices.Concat(own, secrets) {
		name, _, _ := strings.Cut(variable, "=")
		if _, set := e.Template.Env[name]; set {
			delete(e.Template.Env, name)
			e.Ignored = append(e.Ignored, name)
		}
	}
	return err
}
