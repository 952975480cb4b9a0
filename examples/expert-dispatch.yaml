# A skewed mixture-of-experts dispatch on RoCE; sweep sets planned all-to-alls against hashed and sprayed ones
#
# The matrix is synthetic. Each of 32 ranks holds one expert, and sends each of its 1,024 tokens of 8 KiB to two different
# experts. The k-th most popular expert is drawn with weight 1 / sqrt(k), and the experts are shuffled over the ranks.
# Tokens for a rank's own expert stay at home. fabricsim's scripts/example-matrices.js makes the file.
topology: { kind: leaf-spine, leaves: 4, spines: 8, hostsPerLeaf: 8 }
jobs:
  - name: dispatch
    workload: { kind: all-to-all, matrix: ./expert-dispatch.csv, algorithm: optimal }
sweep:
  uplinks:
    full: {}
    half: { topology.spines: 4 }
  scheme:
    direct: { jobs.0.workload.algorithm: direct }
    pairwise: { jobs.0.workload.algorithm: pairwise }
    # A plan chooses paths as well as times, so these rivals get every path too.
    direct-spray: { jobs.0.workload.algorithm: direct, transport.balancing: spray }
    pairwise-spray: { jobs.0.workload.algorithm: pairwise, transport.balancing: spray }
    direct-spray-pfc-only: { jobs.0.workload.algorithm: direct, transport.balancing: spray, transport.congestion: none }
    virtual-destination: { jobs.0.workload.algorithm: virtual-destination }
    optimal: {}
