from doubles.fixtures import install_gpu, no_gpu, toy_runner  # noqa: F401
