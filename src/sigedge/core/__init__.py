"""What every part shares: recordings, bundles, metrics, simulators and baselines."""
