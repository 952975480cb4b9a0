topology: { kind: leaf-spine, leaves: 2, spines: 2, hostsPerLeaf: 2 }
fabric: rapidio
jobs:
  - name: turn
    workload: { kind: many-to-many, senders: 2, receivers: 2, size: 1KiB }
