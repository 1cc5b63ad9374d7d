# The defaults: val_acc 0.8206 over 10 runs, the search's best 0.8162.
model:
  class_path: SMixup
data:
  init_args:
    name: Cora
