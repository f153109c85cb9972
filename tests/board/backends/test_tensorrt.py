import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from doubles.toy import toy_bundle, toy_graph
from onnx.reference import ReferenceEvaluator

from sigedge.board.backends.tensorrt.backend import TensorRtBackend
from sigedge.board.backends.tensorrt.library import find_gpu
from sigedge.core.errors import SigedgeError

BUNDLE = toy_bundle()
REFERENCE = ReferenceEvaluator(toy_graph())


def open_backend(folder, bundle=BUNDLE):
    return TensorRtBackend(find_gpu(), bundle.graph("net"), bundle.manifest.graphs["net"], folder)


def check_runs(backend, shapes, seed=0):
    rng = np.random.default_rng(seed)
    feeds = [{"x": rng.normal(size=shape).astype(np.float32)} for shape in shapes]
    results = [backend.run(feed) for feed in feeds]  # all first, since the caller owns each result
    for feed, (found,) in zip(feeds, results, strict=True):
        np.testing.assert_allclose(found, REFERENCE.run(None, feed)[0], atol=1e-5)


CHANGING_SHAPES = [(1, 1, 32)] * 5 + [(8, 1, 256), (1, 1, 8)] + [(2, 1, 32)] * 4


@pytest.mark.parametrize("version", ["10.3.0", "11.4.0.106"])
def test_a_repeated_shape_is_replayed_and_nothing_is_allocated_or_leaked(install_gpu, tmp_path, version):
    fake = install_gpu(version)
    backend = open_backend(tmp_path)
    check_runs(backend, CHANGING_SHAPES)
    assert fake.cuda.calls["cudaGraphLaunch"] == 3 + 2
    assert fake.cuda.calls["cudaMalloc"] == fake.cuda.calls["cudaHostAlloc"] == 2
    assert fake.cuda.calls["cudaStreamCreateWithFlags"] == 1
    backend.close()
    backend.close()
    assert not fake.cuda.leaks() and not fake.contexts
    with pytest.raises(SigedgeError, match="closed"):
        check_runs(backend, [(1, 1, 32)])


def test_a_forgotten_backend_frees_its_memory(install_gpu, tmp_path):
    fake = install_gpu()
    check_runs(open_backend(tmp_path), [(1, 1, 32)] * 4)
    gc.collect()
    assert not fake.cuda.leaks()


def test_threads_share_a_backend(install_gpu, tmp_path):
    install_gpu()
    backend = open_backend(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda seed: check_runs(backend, [(1, 1, 16 + seed % 2)] * 6, seed), range(8)))


@pytest.mark.parametrize("failing", ["enqueue", "cudaStreamBeginCapture", "cudaGraphInstantiate"])
def test_a_failed_capture_falls_back_to_plain_enqueue(install_gpu, tmp_path, caplog, failing):
    fake = install_gpu()
    fake.can_capture, fake.cuda.failing = failing != "enqueue", {failing: 1}
    backend = open_backend(tmp_path)
    check_runs(backend, CHANGING_SHAPES)
    backend.close()
    assert fake.cuda.calls["cudaStreamBeginCapture"] == 1 and not fake.cuda.calls["cudaGraphLaunch"]
    assert "CUDA graph" in caplog.text and not fake.cuda.leaks()


@pytest.mark.parametrize(
    "failing",
    [
        "create_network",
        "parse",
        "create_builder_config",
        "add_optimization_profile",
        "create_timing_cache",
        "set_timing_cache",
        "build_serialized_network",
        "serialize",
        "deserialize_cuda_engine",
        "create_execution_context",
        "set_input_shape",
        "set_tensor_address",
        "execute_async_v3",
        "cudaGetDeviceProperties",
        "cudaStreamCreateWithFlags",
        "cudaHostAlloc",
        "cudaMalloc",
        "cudaMemcpyAsync",
        "cudaGraphLaunch",
    ],
)
def test_every_failure_is_a_clear_error_that_leaks_nothing(install_gpu, tmp_path, failing):
    fake = install_gpu()
    fake.failing = {failing}
    fake.cuda.failing = {failing: 2 if failing in ("cudaMalloc", "cudaHostAlloc", "cudaMemcpyAsync") else 1}
    opened = []
    with pytest.raises(SigedgeError, match=r"TensorRT could not|cudaErrorMemoryAllocation"):
        opened.append(open_backend(tmp_path))
        check_runs(opened[0], [(1, 1, 32)] * 4)
    for backend in opened:
        backend.close()
    assert not fake.cuda.leaks()


def test_a_shape_out_of_range_is_refused_and_the_next_call_works(install_gpu, tmp_path):
    install_gpu()
    backend = open_backend(tmp_path)
    check_runs(backend, [(1, 1, 32)] * 4)
    for shape in ((9, 1, 32), (1, 32)):
        with pytest.raises(SigedgeError, match="declares"):
            backend.run({"x": np.zeros(shape, np.float32)})
    check_runs(backend, [(1, 1, 32)] * 4)


def test_engines_and_timings_are_reused(install_gpu, tmp_path):
    fake = install_gpu()
    open_backend(tmp_path)
    open_backend(tmp_path)
    open_backend(tmp_path, toy_bundle(graph=toy_graph("Neg(x)")))
    assert fake.builds == [b"", b"timed;"]


@pytest.mark.parametrize("change", ["version", "gpu", "options", "flipped bit", "cut short", "empty"])
def test_a_stale_or_damaged_engine_is_rebuilt(install_gpu, tmp_path, monkeypatch, caplog, change):
    install_gpu()
    open_backend(tmp_path)
    (path,) = tmp_path.glob("*.engine")
    stored = path.read_bytes()
    damaged = {"flipped bit": stored[:-1] + bytes([stored[-1] ^ 1]), "cut short": stored[:-9], "empty": b""}
    path.write_bytes(damaged.get(change, stored))
    fake = install_gpu("11.4.0.106" if change == "version" else "10.3.0")
    fake.cuda.name = b"Thor" if change == "gpu" else b"Orin"
    if change == "options":
        monkeypatch.setattr("sigedge.board.backends.tensorrt.cache.BUILD_OPTIONS", "other")
    check_runs(open_backend(tmp_path), [(1, 1, 32)])
    open_backend(tmp_path)
    assert fake.builds == [b"timed;" if change in damaged else b""]
    assert "stale or damaged" in caplog.text and [*tmp_path.glob("*.engine")] == [path]


def test_an_engine_that_cannot_be_stored_still_runs(install_gpu, tmp_path, caplog):
    install_gpu()
    (tmp_path / "file").touch()
    check_runs(open_backend(tmp_path / "file" / "engines"), [(1, 1, 32)])
    assert "built at every start" in caplog.text


def test_a_missing_or_old_tensorrt_names_the_remedy(no_gpu, monkeypatch):
    with pytest.raises(SigedgeError, match="nvidia-jetpack"):
        find_gpu()
    monkeypatch.setitem(sys.modules, "tensorrt", SimpleNamespace(__version__="8.6.2"))
    with pytest.raises(SigedgeError, match=r"JetPack 6\.1"):
        find_gpu()


@pytest.mark.gpu
def test_the_real_backend(tmp_path):
    try:
        find_gpu()
    except SigedgeError as error:
        pytest.skip(str(error))
    for _ in ("built", "cached"):
        backend = open_backend(tmp_path)
        check_runs(backend, CHANGING_SHAPES)
        backend.close()
