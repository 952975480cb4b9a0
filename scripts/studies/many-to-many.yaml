# The whole study's axes, in the order of its tables. "example" stands for what examples/many-to-many.yaml has in that place.
experiment:
  default: example
  senders-6: example
  # 36 senders need two more leaves.
  senders-36: { jobs.0.workload.senders: 36, topology.leaves: 12 }
  36-to-24: { jobs.0.workload.senders: 36, jobs.0.workload.receivers: 24 }
  24-to-24: { jobs.0.workload.receivers: 24 }
  10-to-15: { jobs.0.workload.senders: 10, jobs.0.workload.receivers: 15 }
  size-256: { jobs.0.workload.size: 256B }
  size-16k: { jobs.0.workload.size: 16KiB }
  matrix-by-receiver-2: example
  matrix-by-receiver-4: example
  matrix-by-sender: example
  matrix-random: example
  # Four frames, at 50% and 95% of the rate that the bound allows.
  frames-50: { jobs.0.workload.iterations: 4, jobs.0.workload.period: 158.976us }
  frames-95: { jobs.0.workload.iterations: 4, jobs.0.workload.period: 83.672us }
  # Clocks up to one slot and two slots apart. Only plans have a guard.
  skew-1: { jobs.0.workload.skew: 138ns }
  skew-2: example
  skew-1-guard: { jobs.0.workload.skew: 138ns, jobs.0.workload.guard: 138ns }
  skew-2-guard: { jobs.0.workload.skew: 276ns, jobs.0.workload.guard: 276ns }
  buffers-4: example
  buffers-32: { fabric.buffers: 32 }
  taper-2: { topology.spines: 3 }
  store-and-forward: { fabric.forwarding: store-and-forward }
  # Spines by hash, in place of d-mod-k. A plan keeps its own paths.
  spines-ecmp: { transport.balancing: ecmp }
schedule: example
