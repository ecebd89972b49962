package template

import (
	"embed"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/drydock/drydock/pkg/order"
)

// Each shipped template is a template.yaml beside its project's files. Those end in .tmpl, so that no
// tool takes them for Drydock's own.
//
//go:embed all:shipped
var shippedFiles embed.FS

// Shipped returns the templates that every project has.
var Shipped = sync.OnceValue(func() (templates []Template) {
	dirs, _ := shippedFiles.ReadDir("shipped")
	for _, entry := range dirs {
		dir := path.Join("shipped", entry.Name())
		text, _ := shippedFiles.ReadFile(dir + "/template.yaml")
		t, err := Parse(dir, entry.Name(), text)
		if err != nil {
			panic(err) // A test reads them all.
		}
		_ = fs.WalkDir(shippedFiles, dir, func(file string, _ fs.DirEntry, _ error) error {
			if name, ok := strings.CutSuffix(strings.TrimPrefix(file, dir+"/"), ".tmpl"); ok {
				content, _ := shippedFiles.ReadFile(file)
				t.Files = append(t.Files, order.File{Path: name, Mode: 0o644, Source: order.FileSource{Kind: order.FileInline, Content: string(content)}})
			}
			return nil
		})
		templates = append(templates, t)
	}
	return templates
})
