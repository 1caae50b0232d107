"""Reading class folders, manifests, sidecar files and label names."""
