# S-Mixup's Fig. 5, one setting at a time, with 5 runs each.
methods:
  S-Mixup: s_mixup/{dataset}
  r = 0.1: {config: "s_mixup/{dataset}", model.pool_ratio: 0.1}
  r = 0.3: {config: "s_mixup/{dataset}", model.pool_ratio: 0.3}
  r = 0.5: {config: "s_mixup/{dataset}", model.pool_ratio: 0.5}
  m = 0.1: {config: "s_mixup/{dataset}", model.edge_ratio: 0.1}
  m = 0.3: {config: "s_mixup/{dataset}", model.edge_ratio: 0.3}
  m = 0.5: {config: "s_mixup/{dataset}", model.edge_ratio: 0.5}
  η = 0.1: {config: "s_mixup/{dataset}", model.eta: 0.1}
  η = 0.5: {config: "s_mixup/{dataset}", model.eta: 0.5}
  η = 0.9: {config: "s_mixup/{dataset}", model.eta: 0.9}
datasets: [Cora, CiteSeer]
runs: 5
