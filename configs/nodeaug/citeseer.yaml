# Candidate 6, by val_acc over 3 runs: 0.7007, 0.7293, 0.7007, 0.7113, 0.7460, 0.7553.
model:
  class_path: NodeAug
  init_args:
    monitor: val/acc
    weight_decay: 0.0005
    hidden_channels: 64
    centres: 256
    alpha: 0.5
    warmup_epochs: 0
    ramp_epochs: 100
    alignment: 0.0
data:
  init_args:
    scaling: row_sum
    name: CiteSeer
trainer:
  max_epochs: 400
