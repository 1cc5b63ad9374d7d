# The defaults: val_acc 0.7568 over 10 runs, the search's best 0.7530.
model:
  class_path: SMixup
  init_args:
    fallback: false
data:
  init_args:
    name: CiteSeer
