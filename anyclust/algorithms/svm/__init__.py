"""Support vector machines: `linear` by passes over rows, and `kernel` by working sets."""
