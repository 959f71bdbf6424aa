"""Speed and quality beside peers. Run them with `python -m benchmarks`."""
