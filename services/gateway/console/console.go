// Package console is the web console: static files that call the HTTP API from the browser.
//
// It has no route to any data, so it can do exactly what its session's token can. The files in web/
// are served as they are written: ES modules, typed with JSDoc, and checked by tsc. They make DOM
// nodes and never HTML text, and Trusted Types holds them to that, so nothing that an agent wrote can
// become markup. To add a page, write a module in web/pages and add a row to web/routes.js.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/forge"
)

// Path is where the console is.
const Path = "/console/"

const (
	assets = Path + "assets/"

	commonPolicy = "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; " +
		"require-trusted-types-for 'script'; trusted-types 'none'; "
	pagePolicy = commonPolicy + "style-src 'self'; frame-src 'self'; frame-ancestors 'none'"
	// xterm.js writes style elements, so it gets a frame of its own, where alone they are allowed.
	terminalPolicy = commonPolicy + "style-src 'self' 'unsafe-inline'; frame-ancestors 'self'"
)

//go:embed web
var web embed.FS

// The system's own table may be wrong about scripts, and browsers refuse a module with another type.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml", ".txt": "text/plain; charset=utf-8",
}

// Before returns a handler that serves the console, and gives every other request to api.
func Before(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch at := r.URL.Path; {
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			api.ServeHTTP(w, r)
		case at == "/" || at+"/" == Path:
			http.Redirect(w, r, Path, http.StatusFound)
		case strings.HasPrefix(at, assets):
			serve(w, r, strings.TrimPrefix(at, assets))
		case strings.HasPrefix(at, Path): // The page's script reads the rest of the path.
			serve(w, r, "index.html")
		default:
			api.ServeHTTP(w, r)
		}
	})
}

func serve(w http.ResponseWriter, r *http.Request, name string) {
	content, err := read(name)
	media, known := mediaTypes[path.Ext(name)]
	if err != nil || !known {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Type", media)
	header.Set("Content-Security-Policy", pagePolicy)
	if name == "terminal.html" {
		header.Set("Content-Security-Policy", terminalPolicy)
	}
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

func read(name string) ([]byte, error) {
	if name == "builtin.js" {
		return builtIn()
	}
	return web.ReadFile("web/" + name)
}

// builtIn writes the module that web/builtin.d.ts declares, so that the forms offer what this binary has.
func builtIn() ([]byte, error) {
	var forges []map[string]any
	for _, name := range forge.Choices() {
		f := forge.Of(name.Type)
		forges = append(forges, map[string]any{"type": name.Type, "title": name.Title, "home": name.Home, "tokenAlone": f.TokenAlone, "hasApps": f.App != nil})
	}
	var agents [][2]string
	for _, a := range agent.BuiltIn() {
		agents = append(agents, [2]string{a.Name, a.Title()})
	}
	data, err := json.Marshal(map[string]any{"forges": forges, "agents": agents})
	return fmt.Appendf(nil, "export const { forges, agents } = %s;\n", data), err
}
