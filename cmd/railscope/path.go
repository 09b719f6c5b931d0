package main

type pathCommand struct{}
