package guest

import (
	"io"

	"github.com/drydock/drydock/internal/sandbox/guest/files"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// watch records what is opened in an area until the call's input ends, and then lists it.
func watch(area *files.Area, req *wire.Request, in io.Reader, out *wire.Writer) error {
	w, err := area.Watch(wire.Strings[string](req.Paths), wire.Strings[string](req.Skip))
	if err != nil {
		return err
	}
	defer w.Close()
	if err := out.Frame(wire.TypeStarted, nil); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, in); err != nil {
		return err
	}
	return sendListing(out, w.Finish)
}
