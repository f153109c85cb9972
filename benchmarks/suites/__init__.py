"""The measurements behind docs/figures.md. `sigedge.benchmarks.harness` has their table."""
