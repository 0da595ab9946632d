"""What every layer shares: arrays, settings, statistics and the contract of the primitives."""
