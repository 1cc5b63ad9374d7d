# Candidate 2, by val_acc over 3 runs: 0.7587, 0.7600.
model:
  class_path: GraphMix
  init_args:
    fallback: false
    monitor: val/acc
    gamma: 3.0
data:
  init_args:
    name: CiteSeer
trainer:
  max_epochs: 500
