import pytest
import torch
from helpers import BARE, METHODS, fit, loaded, planted
from lightning import Trainer
from torch.testing import assert_close

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize("batch_size", [None, 64])
@pytest.mark.parametrize("sparse", [True, False])
@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_a_model_learns_on_the_gpu_and_predicts_alike_on_the_cpu(method, sparse, batch_size):
    if batch_size and method.func.needs_whole_graph:
        pytest.skip("this method refuses mini-batches")
    data = loaded(planted(200, sparse=sparse), batch_size=batch_size)
    trainer = fit(method, data, epochs=40, trainer=BARE | {"accelerator": "cuda", "devices": 1})
    model = trainer.lightning_module
    assert trainer.test(model, data, verbose=False)[0]["test/acc"] > 0.8
    (on_gpu,) = trainer.predict(model, data)
    (on_cpu,) = Trainer(accelerator="cpu", **BARE).predict(model, data)
    assert_close(on_gpu.cpu(), on_cpu, atol=1e-4, rtol=0)
