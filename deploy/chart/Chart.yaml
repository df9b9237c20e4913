apiVersion: v2
name: slicepack
description: Schedules pods onto fractions of GPUs
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [gpu, scheduler]
