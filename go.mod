module github.com/drydock/drydock

go 1.26.0
