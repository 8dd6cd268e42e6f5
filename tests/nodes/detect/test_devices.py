"""Providers that fail. No test machine has one, so they are imitated over real sessions on the CPU."""

import numpy as np
import onnxruntime
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

from engine import Refused
from nodes import Detector
from nodes.vision.inference import OnnxSession
from tests.nodes.detect.models import red_finder, red_square


@pytest.fixture
def model(tmp_path):
    return red_finder(tmp_path / "model.onnx")


@pytest.fixture
def gpu(monkeypatch):
    """Call it with the providers that refuse to load a model, and the number of runs before the others fail."""

    def install(refusing=(), good_runs=1000):
        class Imitation(onnxruntime.InferenceSession):
            def __init__(self, model, options, providers):
                self.names = [each if isinstance(each, str) else each[0] for each in providers]
                self.runs = 0
                if self.names[0].startswith(refusing):
                    raise Fail("the graph cannot be compiled")
                super().__init__(model, options, providers=["CPUExecutionProvider"])

            def get_providers(self):
                return self.names

            def run(self, *arguments):
                self.runs += 1
                if len(self.names) > 1 and self.runs > good_runs:
                    raise Fail("out of device memory")
                return super().run(*arguments)

        offered = [f"{name}ExecutionProvider" for name in ("Tensorrt", "CUDA", "CPU")]
        monkeypatch.setattr(onnxruntime, "InferenceSession", Imitation)
        monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: offered)
        monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)

    return install


@pytest.mark.parametrize(("refusing", "used"), [(("Tensorrt",), "CUDA"), (("Tensorrt", "CUDA"), "CPU")])
def test_a_provider_that_refuses_the_model_leaves_it_to_the_next(gpu, model, caplog, refusing, used):
    gpu(refusing)
    assert Detector(model=model, device="tensorrt")(red_square(200))
    assert caplog.messages == [
        f"The network runs on {used}, since tensorrt failed to load it: the graph cannot be compiled."
    ]


@pytest.mark.parametrize("good_runs", [0, 1, 2])
def test_a_provider_that_fails_in_a_run_leaves_it_to_the_cpu(gpu, model, caplog, good_runs):
    gpu(good_runs=good_runs)
    detector = Detector(model=model, device="auto")
    assert all(detector(red_square(200)) for _ in range(3))
    assert caplog.messages == ["The network runs on CPU, since CUDA failed to run it: out of device memory."]


def test_a_bad_file_or_input_is_not_blamed_on_the_device(gpu, model, tmp_path, caplog):
    gpu()
    session = OnnxSession(model, "cuda")
    with pytest.raises(Exception, match="invalid dimensions"):
        session.run({"images": np.zeros((1, 3, 8, 8), np.float32)})
    assert session.provider == "CUDA"
    (tmp_path / "page.onnx").write_text("<html>")
    with pytest.raises(Refused, match="no ONNX file"):
        Detector(model=str(tmp_path / "page.onnx"), device="cuda")(red_square(200))
    assert not caplog.messages
