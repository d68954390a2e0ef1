"""Find the samples in files and folders, without reading them all."""
