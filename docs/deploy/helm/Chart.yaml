apiVersion: v2
name: lagwatch
description: Alerts on Kafka consumers that fall behind
version: 0.1.0
kubeVersion: ">=1.25.0-0"
