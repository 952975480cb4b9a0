topology: { kind: star, hosts: 3 }
jobs:
  - name: in
    workload: { kind: incast, size: 20KB }
sweep:
  jobs.in.workload.size: [40KB]
  scheme:
    roce: { transport.congestion: hpcc }
    trimming: { fabric: ultra-ethernet }
