"""The catalog of models: each module lists its entries in `SPECS`."""
