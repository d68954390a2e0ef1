"""Which random stream a call takes."""
