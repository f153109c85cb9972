"""What every layer of the codec uses: stored numbers, compiled loops and matrix products."""
