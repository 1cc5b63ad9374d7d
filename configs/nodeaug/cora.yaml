# Candidate 3, by val_acc over 3 runs: 0.7887, 0.8120, 0.8313, 0.8087, 0.8240, 0.8220.
model:
  class_path: NodeAug
  init_args:
    monitor: val/acc
    weight_decay: 0.0005
    dropout: 0.8
    warmup_epochs: 0
    ramp_epochs: 100
    alignment: 0.0
data:
  init_args:
    scaling: row_sum
    name: Cora
trainer:
  max_epochs: 400
