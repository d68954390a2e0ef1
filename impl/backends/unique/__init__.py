"""What the backends share in finding distinct values."""
