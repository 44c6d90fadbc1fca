# `agones` and `gameservers` take the keys of Agones's chart, so an existing values file carries over.
berth:
  # For a host that runs outside the cluster, as in `berth dev`. With `webhookUrl` set, the chart renders
  # no workloads and no certificates: only definitions, accounts, policies and the routes to that host.
  external:
    webhookUrl: ""
    # PEM. It vouches for both addresses.
    ca: ""
    # Where the aggregated API is served. Its certificate must name berth-extensions.<namespace>.svc.
    apiHost: localhost
    apiPort: 0
  # The Secrets, in any namespace, that allocation policies may name. Only the Node host can read them.
  allocationSecrets: [allocator-client.default]
  # Accounts besides the SDK's own that game pods run as. Each can then write only its own GameServer.
  sidecarAccounts: []

agones:
  registerWebhooks: true
  crds:
    install: true
  serviceaccount:
    sdk:
      name: agones-sdk
      # By namespace.
      annotations: {}

gameservers:
  namespaces: [default]
