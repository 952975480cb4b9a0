# Web-search traffic at 50% load on a leaf-spine, with a backup job's incast in a lane of its own
topology: { kind: leaf-spine, leaves: 8, spines: 8, hostsPerLeaf: 8, rate: 100Gbps, delay: 1us }
fabric: { kind: roce, mtu: 4096B }
transport: { congestion: dcqcn, balancing: ecmp }
jobs:
  - name: search
    hosts: all
    workload: { kind: poisson, sizes: web-search, load: 0.5, duration: 10ms }
  - name: backup
    hosts: [0, 8, 16, 24, 32, 40, 48, 56]
    start: 2ms
    lane: 1
    transport: { congestion: dctcp }
    workload: { kind: incast, size: 8MB }
measure: { from: 1ms, sizeBins: [100KB, 1MB] } # the first millisecond is warm-up
