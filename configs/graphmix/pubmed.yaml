# Candidate 3, by val_acc over 2 runs: 0.8170, 0.8250, 0.8430, 0.8340.
model:
  class_path: GraphMix
  init_args:
    monitor: val/acc
    weight_decay: 0.01
    alignment: 1.0
    gamma: 1.0
    fallback: false
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 500
