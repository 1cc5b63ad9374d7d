# Candidate 1, by val_acc over 3 runs: 0.8313, 0.8213, 0.8213.
model:
  class_path: GRAND
  init_args:
    steps: 8
    views: 4
    consistency: 1.0
    weight_decay: 0.0005
    lr: 0.01
    temperature: 0.5
    dropout: 0.5
    backbone_args:
      input_dropout: 0.5
    warmup_epochs: 0
    ramp_epochs: 0
    alignment: 0.0
data:
  init_args:
    scaling: row_sum
    name: Cora
trainer:
  max_epochs: 1500
