module github.com/drydock/drydock/e2e

go 1.26.0

require (
	github.com/drydock/drydock v0.0.0
	github.com/rogpeppe/go-internal v1.16.0
)

replace github.com/drydock/drydock => ../
