apiVersion: v2
name: railscope
description: Telemetry for the lossless Ethernet that GPU clusters train over
type: application
version: 0.1.0
kubeVersion: ">=1.30.0-0"
