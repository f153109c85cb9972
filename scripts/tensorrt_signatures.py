"""Reads the signatures of NVIDIA's real TensorRT bindings, which the tests hold their double to.

    python scripts/tensorrt_signatures.py            # fails if tests/doubles/tensorrt_api.json is out of date
    python scripts/tensorrt_signatures.py --write    # after the double gains a class or a method

Needs x86-64 Linux, pip and a C compiler, but no GPU: the bindings import against empty libraries.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

VERSIONS = ("10.3.0", "11.4.0.106")
SNAPSHOT = Path(__file__).resolve().parents[1] / "tests" / "doubles" / "tensorrt_api.json"
MEMBERS = {
    "Builder": "__init__ create_network create_builder_config create_optimization_profile "
    "build_serialized_network",
    "IBuilderConfig": "clear_flag set_memory_pool_limit add_optimization_profile create_timing_cache "
    "set_timing_cache",
    "ICudaEngine": "create_execution_context get_tensor_dtype",
    "IExecutionContext": "set_input_shape get_tensor_shape set_tensor_address execute_async_v3",
    "ILogger": "log",
    "IOptimizationProfile": "set_shape",
    "ITimingCache": "serialize",
    "OnnxParser": "__init__ parse get_error num_errors",
    "Runtime": "__init__ deserialize_cuda_engine",
}
ENUMS = ("BuilderFlag", "DataType", "MemoryPoolType", "NetworkDefinitionCreationFlag", "ILogger.Severity")
SYMBOLS = (
    "createInferBuilder_INTERNAL createInferRefitter_INTERNAL createInferRuntime_INTERNAL "
    "createNvOnnxParserRefitter_INTERNAL createNvOnnxParser_INTERNAL getBuilderPluginRegistry "
    "getNvOnnxParserVersion getPluginRegistry initLibNvInferPlugins"
)


def describe() -> dict[str, object]:
    """Of the bindings on the path. Only docstrings hold the signatures of pybind11's methods."""
    from pkgutil import resolve_name

    def overloads(member: object) -> list[str]:
        text = re.sub(r"tensorrt_bindings\.tensorrt\.", "", getattr(member, "fget", member).__doc__)
        return re.findall(r"\((?:self|arg0): \w+(?:, )?(.*)\) -> ", text)

    return {
        "parameters": {
            f"{owner}.{name}": overloads(resolve_name(f"tensorrt_bindings:{owner}.{name}"))
            for owner, names in MEMBERS.items()
            for name in names.split()
        },
        "enums": {
            enum: {
                name: int(one) for name, one in resolve_name(f"tensorrt_bindings:{enum}").__members__.items()
            }
            for enum in ENUMS
        },
    }


def describe_version(version: str) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        install = [
            "install",
            "--quiet",
            "--no-deps",
            "--target",
            folder,
            f"tensorrt-cu12-bindings=={version}",
        ]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
        source = "".join(f"void *{name}(void) {{ return 0; }}\n" for name in SYMBOLS.split())
        for library in ("nvinfer", "nvinfer_plugin", "nvonnxparser"):
            target = f"{folder}/lib{library}.so.{version.partition('.')[0]}"
            subprocess.run(
                ["cc", "-shared", "-fPIC", "-xc", "-", "-o", target], input=source.encode(), check=True
            )
        environment = {**os.environ, "PYTHONPATH": folder, "LD_LIBRARY_PATH": folder}
        return json.loads(subprocess.check_output([sys.executable, __file__, "--describe"], env=environment))


if __name__ == "__main__":
    if sys.argv[1:] == ["--describe"]:
        print(json.dumps(describe()))
        sys.exit()
    found = json.dumps({version: describe_version(version) for version in VERSIONS}, indent=1) + "\n"
    if sys.argv[1:] == ["--write"]:
        SNAPSHOT.write_text(found)
    elif found != SNAPSHOT.read_text():
        sys.exit(f"{SNAPSHOT} differs from the real bindings. Run this script with --write.")
    print(f"{SNAPSHOT.name} matches TensorRT {' and '.join(VERSIONS)}.")
