// Package proof works out whether a change's tests need the change. It runs nothing.
//
// The verifier runs the checks on other versions of a change that passed: its tests alone, and variants in which
// one hunk is taken back or one line has a fault (variant.go). Evidence says what such a run shows, and tells a test
// that fails from one that cannot be built. Focus narrows a run to the tests concerned.
//
// No language is parsed. A small lexer tells code from comments and strings (lex.go), and a variant that makes no
// sense is left to the project's own compiler to refuse.
package proof
