# Candidate 2, by val_acc over 2 runs: 0.8090, 0.8290, 0.8250.
model:
  class_path: GRAND
  init_args:
    form: gcn
    steps: 2
    fallback: false
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 300
