"""Recommendations: from what people did, from what items and visitors are, and from what is popular."""
