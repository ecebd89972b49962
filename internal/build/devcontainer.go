package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/build/devcontainer"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// takesDevcontainer reports whether the image is left to the repository. It never chooses where a registry's password goes,
// and a stranger's chooses nothing: it could name a private image, or build with the engine's network.
func (b *Builder) takesDevcontainer() bool {
	s := b.Order.Sandbox
	if b.Containers == nil || b.NoDevcontainers || b.declinedDevcontainer {
		return false
	}
	return b.takesTemplate() && !b.Untrusted && s.Image+s.Dockerfile+s.RegistrySecret == ""
}

// buildsForRepository needs consent even in a user's own command, since the user did not write that Dockerfile.
func (b *Builder) buildsForRepository() bool {
	return b.Placed.Type() == order.Docker && b.Placed.Resolved.AllowBuilds
}

// findDevcontainer returns nil unless a new checkout has one that can be used.
func (b *Builder) findDevcontainer(s *snapshot.Snapshot) (*wish, error) {
	root, err := os.OpenRoot(s.Workspace())
	if err != nil {
		return nil, err
	}
	defer root.Close()
	found, err := devcontainer.Read(root.FS(), b.buildsForRepository())
	if _, unusable := errors.AsType[devcontainer.Unusable](err); unusable || err != nil && !b.InContainer() {
		b.Log.Printf("ignored: %v", err)
		return nil, nil
	} else if err != nil {
		return nil, run.Abort(run.ReasonSetup, "%v; mend it, or name a sandbox.image in the order", err)
	} else if found == nil {
		return nil, nil
	}
	// As setup and not init commands, they run again when the agent changes a manifest.
	t := &found.Template
	if s.Defaults.Setup != nil {
		t.Setup = nil
	} else if t.Setup != nil {
		t.Setup = slices.Concat(t.Setup, s.Detected.Setup)
	}
	return &wish{Devcontainer: found}, nil
}

func (b *Builder) adoptDevcontainer(ctx context.Context, found *devcontainer.Environment) error {
	if !b.InContainer() {
		if why := b.whyNotLeaveTheHost(ctx, found); why != nil {
			b.Log.Printf("ignored: %s: %v; this machine's own programs are used", found.File, why)
			b.declinedDevcontainer = true
			return context.Cause(ctx)
		}
	}
	if err := b.keepOwnVariables(found); err != nil {
		return err
	}
	b.Log.Printf("the environment is that of %s; for another, name a sandbox.image or a template", found.File)
	if len(found.Ignored) > 0 {
		b.Log.Printf("ignored: %s: %s", found.File, strings.Join(found.Ignored, ", "))
	}
	return b.AdoptTemplate(ctx, found.Template)
}

// whyNotLeaveTheHost returns nil if a job that would have this machine's programs can have the file's image.
// Nobody asked for that image, so it must not be what makes a run fail.
func (b *Builder) whyNotLeaveTheHost(ctx context.Context, found *devcontainer.Environment) error {
	if slices.Contains(found.Ignored, "features") {
		return errors.New("its image lacks what its features install")
	}
	if plan, err := b.Agents.Plan(ctx, b.Order, b.Lookup); err == nil && plan.NeedsThisMachine() {
		return fmt.Errorf("the agent %s cannot be brought into its image", plan.Name)
	}
	wanted := b.Order.Sandbox
	wanted.Image = found.Template.Backend.Image
	placed, err := b.Containers.Place(ctx, wanted)
	if err != nil {
		return err
	}
	provider, err := b.ProviderOf(placed)
	if err != nil {
		return err
	}
	_, err = provider.Fingerprint(ctx) // This pulls it.
	return err
}

// keepOwnVariables takes out the variables that would replace the order's secrets, or a box's trust in its proxy.
func (b *Builder) keepOwnVariables(e *devcontainer.Environment) error {
	authority, err := b.Authority()
	if err != nil {
		return err
	}
	_, own, err := authority.Trust(sandbox.Control)
	secrets, _ := b.SecretAccess(true)
	for _, variable := range slices.Concat(own, secrets) {
		name, _, _ := strings.Cut(variable, "=")
		if _, set := e.Template.Env[name]; set {
			delete(e.Template.Env, name)
			e.Ignored = append(e.Ignored, name)
		}
	}
	return err
}
