"""What the tests, the benchmarks and `make` share. None of it ships in the package."""
