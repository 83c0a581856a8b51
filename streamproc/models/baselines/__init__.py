"""The models that ours are measured against. `docs/baselines.md` describes them."""
