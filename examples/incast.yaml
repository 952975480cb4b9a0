# Sixteen hosts send 4 MB each to one, through one switch
topology: { kind: star, hosts: 17 }
transport: { congestion: dcqcn } # try none, hpcc, timely or dctcp
jobs:
  - name: incast
    workload: { kind: incast, size: 4MB }
