package template

import "github.com/drydock/drydock/internal/base/digest"

// MaxDocument bounds one document.
const MaxDocument = 64 << 20

// Document is a stored text or file, which file entries name by its id.
type Document struct {
	ID string `json:"id"`
	digest.Ref
}
