package main

type jobsCommand struct{}
