# Ranks, sums in switches, a planned exchange and loops, with probes and a fault
formatVersion: 1
seed: 3
topology: { kind: leaf-spine, leaves: 4, spines: 2, hostsPerLeaf: 4, rate: 100Gbps, delay: 1us }
fabric: { kind: roce, mtu: 4096B, ecn: { kmin: 20KB, kmax: 100KB, pmax: 0.2 } }
transport: { congestion: { kind: dcqcn, window: 1bdp }, balancing: ecmp }
aggregation: { kind: flexina, slots: 64 }
jobs:
  - name: ring
    hosts: 3
    placement: spread
    transport: { balancing: spray }
    workload: { kind: all-reduce, size: 48KiB, algorithm: ring }
  - name: tenant
    hosts: [1, 2]
    workload: { kind: parameter-server, server: 3, size: 8KB }
  - name: exchange
    hosts: [12, 13, 14, 15]
    start: 2us
    lane: 1
    workload: { kind: many-to-many, senders: 2, receivers: 2, size: 8KiB }
  - name: io
    hosts: [9]
    workload: { kind: storage, servers: [10], size: 16KiB, interval: 1us, iterations: 2 }
  - name: copy
    workload: { kind: flows, list: [{ src: 5, dst: 11, size: 100KB }] }
faults:
  - { at: 5us, link: [leaf0, spine1], rate: 25Gbps, for: 5us }
measure: { sizeBins: [10KB] }
probes: { ports: [[leaf0, host3]], flows: [{ job: copy, row: 0 }], interval: 2us }
stop: 10ms
