# NASA's Tables 3 and 4.
methods:
  NASA: nasa/{dataset}
  no augmentation: {config: "nasa/{dataset}", model.augmentation: none}
  DropEdge: {config: "nasa/{dataset}", model.augmentation: drop_edge}
  DropNode: {config: "nasa/{dataset}", model.augmentation: drop_node}
  Dropout: {config: "nasa/{dataset}", model.augmentation: dropout}
  static training: {config: "nasa/{dataset}", model.dynamic: false}
  no neighbours: {config: "nasa/{dataset}", model.neighbors: false}
  no sharpening: {config: "nasa/{dataset}", model.temperature: 1}
datasets: [Cora, CiteSeer]
