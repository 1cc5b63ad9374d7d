# Candidate 2, by val_acc over 3 runs: 0.7007, 0.7293, 0.7007, 0.7247.
model:
  class_path: NodeAug
  init_args:
    monitor: val/acc
    weight_decay: 0.0005
    dropout: 0.8
    temperature: 1.0
    warmup_epochs: 0
    ramp_epochs: 100
    alignment: 0.0
data:
  init_args:
    scaling: row_sum
    name: CiteSeer
trainer:
  max_epochs: 400
