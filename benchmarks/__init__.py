"""nearkin beside its peers, in one run. `make bench` runs every row; see docs/speed.md."""
