// Package fabric is the vocabulary that every other package shares: ports and
// cables, the counter catalog, readings and rows, jobs and incidents. It does no I/O.
package fabric
