# A corner turn on RapidIO, planned free of contention; sweep sets five schedules side by side, with ablations
#
# `fabricsim run many-to-many`: 24 senders each have 4 KiB for each of 36 receivers.
# The plan has 576 slots of 138 ns, so the bound is 79.488 us.
topology: { kind: leaf-spine, leaves: 10, spines: 6, hostsPerLeaf: 6 }
fabric: rapidio
jobs:
  - name: corner-turn
    workload: { kind: many-to-many, senders: 24, receivers: 36, size: 4KiB }
sweep:
  experiment:
    default: {}
    # Hot spots grow with the senders. 36 senders need two more leaves.
    senders-6: { jobs.0.workload.senders: 6 }
    senders-36: { jobs.0.workload.senders: 36, topology.leaves: 12 }
    36-to-24: { jobs.0.workload.senders: 36, jobs.0.workload.receivers: 24 }
    24-to-24: { jobs.0.workload.receivers: 24 }
    10-to-15: { jobs.0.workload.senders: 10, jobs.0.workload.receivers: 15 }
    size-256: { jobs.0.workload.size: 256B }
    size-16k: { jobs.0.workload.size: 16KiB }
    # Even-numbered receivers, or senders, have 4 KiB messages. The others have a half or a quarter of that.
    matrix-by-receiver-2: { jobs.0.workload: { kind: many-to-many, matrix: ./sizes-by-receiver-2.csv } }
    matrix-by-receiver-4: { jobs.0.workload: { kind: many-to-many, matrix: ./sizes-by-receiver-4.csv } }
    matrix-by-sender: { jobs.0.workload: { kind: many-to-many, matrix: ./sizes-by-sender.csv } }
    # Each pair has 0 to 16 packets, drawn uniformly.
    matrix-random: { jobs.0.workload: { kind: many-to-many, matrix: ./sizes-random.csv } }
    # Four frames, at 50% and 95% of the rate that the bound allows.
    frames-50: { jobs.0.workload.iterations: 4, jobs.0.workload.period: 158.976us }
    frames-95: { jobs.0.workload.iterations: 4, jobs.0.workload.period: 83.672us }
    # Clocks up to one slot and two slots apart. Only plans have a guard: the other schedules warn of it.
    skew-1: { jobs.0.workload.skew: 138ns }
    skew-2: { jobs.0.workload.skew: 276ns }
    skew-1-guard: { jobs.0.workload.skew: 138ns, jobs.0.workload.guard: 138ns }
    skew-2-guard: { jobs.0.workload.skew: 276ns, jobs.0.workload.guard: 276ns }
    buffers-4: { fabric.buffers: 4 }
    buffers-32: { fabric.buffers: 32 }
    taper-2: { topology.spines: 3 }
    store-and-forward: { fabric.forwarding: store-and-forward }
    # Spines by hash, in place of d-mod-k. A plan keeps its own paths.
    spines-ecmp: { transport.balancing: ecmp }
    # RapidIO's retry mode is not modelled, so there is no run of it against credits.
  schedule:
    optimal: { jobs.0.workload.schedule: optimal }
    virtual-destination: { jobs.0.workload.schedule: virtual-destination }
    same-order: { jobs.0.workload.schedule: same-order }
    random: { jobs.0.workload.schedule: random }
    shift: { jobs.0.workload.schedule: shift }
