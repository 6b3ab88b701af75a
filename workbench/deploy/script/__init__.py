"""A stand-alone training script, put together from the source that trained the model."""
