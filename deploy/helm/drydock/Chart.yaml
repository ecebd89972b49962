apiVersion: v2
name: drydock
description: Hands tasks to coding agents in sandboxes, and verifies their work where they cannot reach.
type: application
version: 0.1.0
# Sidecar containers are on by default from this version.
kubeVersion: ">=1.29.0-0"
