// Package reference holds no code. Its tests keep the manual in step with the product: they
// generate the pages that list facts and vendors, and load every configuration that the manual shows.
package reference
