apiVersion: v2
name: manager
version: 1.0.0
