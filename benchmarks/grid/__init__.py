"""Every feature through every interface, at three sizes, on made-up data that no other benchmark uses."""
