// Package style holds the tests of the rules for code that no linter has.
package style
