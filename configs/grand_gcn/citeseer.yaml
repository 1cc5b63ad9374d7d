# Candidate 1, by val_acc over 3 runs: 0.7527, 0.7420, 0.7500.
model:
  class_path: GRAND
  init_args:
    form: gcn
    steps: 2
    weight_decay: 0.0005
    temperature: 0.3
    dropout: 0.2
    backbone_args:
      input_dropout: 0.0
    warmup_epochs: 0
    ramp_epochs: 100
    alignment: 0.0
data:
  init_args:
    scaling: row_sum
    name: CiteSeer
trainer:
  max_epochs: 600
