apiVersion: v2
name: berth
description: A control plane for dedicated game servers; a drop-in for Agones
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.32.0-0"
