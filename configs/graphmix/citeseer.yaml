# Candidate 2, by val_acc over 3 runs: 0.7587, 0.7593.
model:
  class_path: GraphMix
  init_args:
    gamma: 10.0
    monitor: val/acc
data:
  init_args:
    name: CiteSeer
trainer:
  max_epochs: 500
