"""What a check is made of: its mark, the backend that it receives, the calls, and the verdict."""
