"""A screening run over many photos: resumable, with result files, heatmaps and a gallery."""
