// Package compat holds the tests that compare this checkout with the release: its exported Go names,
// flags, configuration keys, metrics, views and routes. What the release had is kept in testdata.
package compat
