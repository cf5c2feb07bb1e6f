"""Exported models through the command on a card, judged by PyTorch in float64."""

import numpy as np
import pytest
import torch
import transformers

from support import graphfuse, report, run

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA card")

SIZES = {"hidden_size": 192, "num_hidden_layers": 2, "num_attention_heads": 3, "intermediate_size": 384}
CONFIGS = {
    "bert": transformers.BertConfig(**SIZES, vocab_size=100),
    "roberta": transformers.RobertaConfig(**SIZES, vocab_size=100),
    "distilbert": transformers.DistilBertConfig(dim=192, n_layers=2, n_heads=6, hidden_dim=384, vocab_size=100),
    "llama": transformers.LlamaConfig(**SIZES, num_key_value_heads=1, vocab_size=100, use_cache=False),
    "vit": transformers.ViTConfig(**SIZES, image_size=64),
}
# Of the whole output, by its norm.
TOLERANCES = {"f32": 2e-6, "tf32": 2e-3, "f16": 3e-3, "bf16": 2e-2}


class LastHiddenState(torch.nn.Module):
    def __init__(self, config):
        super().__init__()
        self.model = transformers.AutoModel.from_config(config)

    def forward(self, x, mask=None):
        return (self.model(x) if mask is None else self.model(x, attention_mask=mask)).last_hidden_state


def make_feed(name, batch, tokens):
    if name == "vit":
        return {"x": torch.randn(batch, 3, 64, 64)}
    lengths = torch.randint(1, tokens + 1, (batch, 1))
    return {"x": torch.randint(2, 100, (batch, tokens)), "mask": (torch.arange(tokens) < lengths).long()}


def export(name, path):
    torch.manual_seed(0)
    model, feed = LastHiddenState(CONFIGS[name]).eval(), make_feed(name, 2, 9)
    dims = [{0: "batch"} if name == "vit" else {0: "batch", 1: "tokens"}] * len(feed)
    torch.onnx.export(model, tuple(feed.values()), path, input_names=list(feed), dynamic_shapes=dims, verbose=False)
    return model.double()


@pytest.mark.parametrize("name", CONFIGS)
def test_run_agrees_with_pytorch(name, tmp_path):
    model = export(name, tmp_path / "model.onnx")
    feed = make_feed(name, 3, 77)
    with torch.no_grad():
        exact = model(*(t.double() if t.is_floating_point() else t for t in feed.values())).numpy()
    arrays = {key: t.numpy() for key, t in feed.items()}
    for precision, tolerance in TOLERANCES.items():
        (actual,) = run(tmp_path / "model.onnx", arrays, "--device", "cuda", "--precision", precision).values()
        assert actual.dtype == np.float32
        assert np.linalg.norm(actual - exact) <= tolerance * np.linalg.norm(exact), precision


def test_verify_reports_what_a_precision_costs_and_bench_the_time_on_the_card(tmp_path):
    export("bert", model := tmp_path / "model.onnx")
    errors = [
        max(
            row["error"] for row in report("verify", model, "--device", "cuda", "--precision", precision)["comparisons"]
        )
        for precision in ("f32", "f16", "bf16")
    ]
    assert errors[0] < 1e-5 < errors[1] < errors[2]
    graphfuse("verify", model, "--device", "cuda", "--precision", "f16", "--tolerance", "1e-5", status=1)
    times = report("bench", model, "--device", "cuda", "--seconds", "0.05")
    assert 0 < times["device_ms"] < times["median_ms"]


def test_an_op_with_no_kernel_is_declined_by_name(tmp_path):
    (model := tmp_path / "model.gf").write_text("graph(x: f32[1, 1, 4]) {\ny = max_pool(x) {window: [2]}\nreturn y\n}")
    for command in ("bench", "verify"):
        assert "max_pool" in graphfuse(command, model, "--device", "cuda", status=3).stderr
