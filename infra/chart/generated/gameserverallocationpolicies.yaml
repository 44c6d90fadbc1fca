# Generated from shared/resources by `node infra/generate/main.ts`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gameserverallocationpolicies.multicluster.agones.dev
  labels:
    app: agones
    component: crd
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: multicluster.agones.dev
  scope: Namespaced
  names:
    kind: GameServerAllocationPolicy
    plural: gameserverallocationpolicies
    singular: gameserverallocationpolicy
    shortNames:
      - gsap
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                priority:
                  type: integer
                  minimum: 0
                  maximum: 2147483647
                  description: Lower priorities are tried first.
                weight:
                  type: integer
                  minimum: 0
                  description: The share of requests among policies of one priority.
                connectionInfo:
                  type: object
                  properties:
                    clusterName:
                      type: string
                    allocationEndpoints:
                      description: None means this cluster.
                      minItems: 1
                      type: array
                      items:
                        type: string
                    secretName:
                      type: string
                    namespace:
                      type: string
                    serverCa:
                      type: string
                      format: byte
                  required:
                    - namespace
              required:
                - priority
                - weight
