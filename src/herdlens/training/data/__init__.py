"""The split, the augmentation and the data loaders."""
