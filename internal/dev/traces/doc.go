// Package traces holds the test that replays fault traces which this project did not make, and grades what railscope says of them.
package traces
