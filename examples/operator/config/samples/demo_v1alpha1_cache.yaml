apiVersion: demo.example.com/v1alpha1
kind: Cache
metadata:
  name: legacy
spec:
  size: 1
  persistent: true
