# A corner turn on RapidIO: 24 senders each have 4 KiB for each of 36 receivers. Sweep it to compare the schedules.
topology: { kind: leaf-spine, leaves: 10, spines: 6, hostsPerLeaf: 6 }
fabric: rapidio
jobs:
  - name: corner-turn
    workload: { kind: many-to-many, senders: 24, receivers: 36, size: 4KiB }
