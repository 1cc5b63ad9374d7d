# Candidate 2, by val_acc over 2 runs: 0.8170, 0.8320.
model:
  class_path: GraphMix
  init_args:
    gamma: 1.0
    monitor: val/acc
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 500
