# Batches of at most a fifth of the graph, for the 300 steps that suites/defaults-large takes.
methods: [NASA, SMixup]
datasets:
  PubMed: {name: PubMed, batch_size: 3943}
  Physics: {name: Physics, batch_size: 6898}
settings: {trainer.max_epochs: 50, model.ramp_epochs: 3}
runs: 5
