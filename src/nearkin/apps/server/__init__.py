"""The service: models over HTTP, which learn from feedback and lose none of it."""
