# A training trace under five transports on a leaf-spine of 64 hosts: use sweep
#
# Try: fabricsim sweep trace.yaml
# For your own trace, set `path` to a Chakra folder or a GOAL, AICB or MSCCL file, and begin with a small `scale`.
# `fabricsim inspect PATH` gives its ranks and bytes. Each rank needs a host. The sweep's duration is the trace's time.
topology: { kind: leaf-spine, leaves: 4, spines: 4, hostsPerLeaf: 16, rate: 200Gbps }
jobs:
  - name: train
    placement: spread # neighbouring ranks on different leaves, so that even a small trace crosses the spines
    workload: { kind: trace, path: ./trace-step.txt, scale: 1 }
sweep:
  scheme:
    dcqcn: { transport: { congestion: dcqcn, balancing: ecmp } }
    hpcc: { transport: { congestion: hpcc, balancing: ecmp } }
    facc: { transport: { congestion: facc, balancing: ecmp } }
    libra: { transport: { congestion: libra } }
    ultra-ethernet: { fabric: ultra-ethernet }
