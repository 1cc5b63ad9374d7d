"""The embeddings of a model that does not define any."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack

from torch import Tensor, nn

from graph_reg.core.errors import GraphRegError


def no_embeddings(model: nn.Module) -> GraphRegError:
    return GraphRegError(
        f"{type(model).__name__} has no hidden layer that could serve as embeddings; give it more "
        "layers, or define its embed."
    )


def last_layer_input(model: nn.Module, run: Callable[[], Tensor], num_features: int) -> Tensor:
    """What enters the model's last layer that has weights, while `run` computes its logits."""
    inputs: list[Tensor] = []
    with ExitStack() as hooks:
        for layer in _weighted_layers(model):
            hook = layer.register_forward_pre_hook(lambda _, args: inputs.extend(args[:1]))
            hooks.enter_context(hook)
        logits = run()
    if inputs and type(hidden := inputs[-1]) is Tensor and hidden.shape[:-1] == logits.shape[:-1]:
        is_features = len(inputs) == 1 and hidden.shape[1] == num_features
        if not is_features:
            return hidden
    raise no_embeddings(model)


def _weighted_layers(module: nn.Module) -> Iterator[nn.Module]:
    """The outermost linear and message-passing layers that have weights."""
    from torch_geometric.nn import Linear, MessagePassing  # Slow to import.

    if not isinstance(module, MessagePassing | Linear | nn.Linear):
        for child in module.children():
            yield from _weighted_layers(child)
    elif list(module.parameters()):
        yield module
