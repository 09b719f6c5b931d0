package main

type releaseCommand struct{}
