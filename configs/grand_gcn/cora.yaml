# Candidate 3, by val_acc over 3 runs: 0.8187, 0.8247, 0.8253.
model:
  class_path: GRAND
  init_args:
    fallback: false
    form: gcn
    steps: 2
    temperature: 0.3
data:
  init_args:
    name: Cora
trainer:
  max_epochs: 400
