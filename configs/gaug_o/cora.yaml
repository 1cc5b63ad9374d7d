# Candidate 2, by val_acc over 3 runs: 0.8033, 0.8140.
model:
  class_path: GAugO
  init_args:
    fallback: false
    alpha: 1.0
    beta: 0.8
    temperature: 1.2
    edge_epochs: 160
    monitor: val/acc
data:
  init_args:
    name: Cora
trainer:
  max_epochs: 300
