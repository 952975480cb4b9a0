# Input files, and plug-ins of both kinds
topology: { kind: file, path: topology.txt }
transport: { congestion: { kind: ./window.ts, window: 2bdp } }
jobs:
  - name: listed
    workload: { kind: flows, path: flows.csv }
  - name: sticky
    transport: { balancing: ./sticky.ts }
    workload: { kind: flows, list: [{ src: 0, dst: 1, size: 10KB, start: 1us }] }
