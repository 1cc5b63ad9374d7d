# Candidate 1, by val_acc over 3 runs: 0.7453, 0.7400, 0.7340.
model:
  class_path: GRAND
  init_args:
    steps: 2
    views: 2
    consistency: 0.7
    weight_decay: 0.0005
    lr: 0.01
    temperature: 0.3
    dropout: 0.2
    backbone_args:
      input_dropout: 0.0
    warmup_epochs: 0
    ramp_epochs: 0
    alignment: 0.0
data:
  init_args:
    scaling: row_sum
    name: CiteSeer
trainer:
  max_epochs: 2000
