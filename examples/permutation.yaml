# Each of 128 hosts in a fat-tree sends 2 MB to another, and ECMP makes some flows collide
topology: { kind: fat-tree, k: 8 }
transport: { congestion: hpcc }
jobs:
  - name: permutation
    workload: { kind: permutation, size: 2MB }
