package main

type maintenanceCommand struct{}
