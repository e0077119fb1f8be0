"""All that needs PyTorch: modules, losses, the training loop and TorchScript."""
