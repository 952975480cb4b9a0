# The whole study's axes, in the order of its tables. "example" stands for what examples/libra.yaml has in that place.
speed: # a lone flow takes about 660 us at each
  100G: { topology.rate: 100Gbps, jobs.0.workload.size: 8MB }
  400G: { topology.rate: 400Gbps, jobs.0.workload.size: 32MB }
  800G: { topology.rate: 800Gbps, jobs.0.workload.size: 64MB }
links: example
scheme: example
