# Candidate 3, by val_acc over 2 runs: 0.8170, 0.8320, 0.8450, 0.8450.
model:
  class_path: GraphMix
  init_args:
    fallback: false
    monitor: val/acc
    weight_decay: 0.01
    alignment: 1.0
    gamma: 1.0
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 500
