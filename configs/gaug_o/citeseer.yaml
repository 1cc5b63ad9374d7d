# Candidate 2, by val_acc over 3 runs: 0.7287, 0.7333, 0.7273.
model:
  class_path: GAugO
  init_args:
    alpha: 0.79
    beta: 2.9
    temperature: 0.5
    edge_epochs: 70
    monitor: val/acc
data:
  init_args:
    name: CiteSeer
trainer:
  max_epochs: 300
