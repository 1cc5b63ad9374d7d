# Candidate 1, by val_acc over 3 runs: 0.7253, 0.7193, 0.7193.
model:
  class_path: GCNLPA
  init_args:
    monitor: val/acc
    weight_decay: 0.0005
data:
  init_args:
    scaling: row_sum
    name: CiteSeer
trainer:
  max_epochs: 200
