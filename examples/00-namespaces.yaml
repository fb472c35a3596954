# One namespace for each team, and one for each cluster, which holds that cluster's scores.
apiVersion: v1
kind: Namespace
metadata:
  name: ml
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: v1
kind: Namespace
metadata:
  name: prod-eu-1
---
apiVersion: v1
kind: Namespace
metadata:
  name: prod-eu-2
---
apiVersion: v1
kind: Namespace
metadata:
  name: prod-us-1
---
apiVersion: v1
kind: Namespace
metadata:
  name: prod-us-2
---
apiVersion: v1
kind: Namespace
metadata:
  name: prod-ap-1
---
apiVersion: v1
kind: Namespace
metadata:
  name: prod-ap-2
---
apiVersion: v1
kind: Namespace
metadata:
  name: staging-eu-1
---
apiVersion: v1
kind: Namespace
metadata:
  name: staging-us-1
