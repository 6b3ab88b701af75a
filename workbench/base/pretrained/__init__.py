"""What the pretrained models share: their weights, and the process that PyTorch runs in."""
