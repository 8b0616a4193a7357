"""What the server works out for the page."""
