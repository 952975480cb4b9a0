# Your own congestion control in one file, probed in an incast and swept against DCQCN
topology: { kind: star, hosts: 17 }
transport:
  congestion: { kind: ./ecn-backoff.ts, cut: 0.25 }
jobs:
  - name: incast
    workload: { kind: incast, size: 4MB }
probes:
  ports: [[leaf0, host0]]
  flows: [{ src: 1 }]
  interval: 5us
sweep:
  topology.hosts: [5, 9, 17, 33]
  scheme:
    dcqcn: { transport.congestion: dcqcn }
    gentle: { transport.congestion.cut: 0.1 }
    sharp: { transport.congestion.cut: 0.5 }
