# Tail slowdown by flow size under four congestion controls, at three loads with incasts: use sweep
#
# `fabricsim sweep hpcc-paper` draws the kind of figure that HPCC's paper does (Li et al., SIGCOMM 2019), at a scale
# that suits a laptop. It is not a reproduction:
#   - 64 hosts, not 320: two pods of two leaves, where the paper's fabric has five of four. Rates and delays are the same.
#   - Incasts have 16 senders, so that they stay a small part of the fabric and each run sees about a dozen.
#   - Flows arrive for only 6 ms. The largest take a good part of that, and finish in an emptying fabric.
#   - Packets carry 4096 B, not 1000 B. Buffers and algorithms have fabricsim's defaults.
#   - Each point is one run. With --seeds 3, the page has confidence intervals.
topology: { kind: fat-tree, pods: 2, leavesPerPod: 2, hostsPerLeaf: 16, oversubscription: 4, uplinkRate: 400Gbps }
transport: { congestion: hpcc }
jobs:
  - name: hadoop
    hosts: all
    workload: { kind: poisson, sizes: hadoop, load: 0.5, duration: 6ms }
  - name: incasts
    hosts: all
    workload: { kind: poisson, sizes: 500KB, fanIn: 16, load: 0.02, duration: 6ms }
measure:
  from: 1ms # the first millisecond is warm-up
  sizeBins: [400B, 1KB, 10KB, 50KB, 120KB, 300KB] # each has 5% or more of the Hadoop flows: about 500 at least
sweep:
  transport.congestion: [dcqcn, timely, dctcp, hpcc]
  jobs.hadoop.workload.load: [0.3, 0.5, 0.7]
