"""The suite as a pytest run. `pytest_bap` loads it when `--adapter` is given."""
